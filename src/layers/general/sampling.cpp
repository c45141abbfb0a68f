// [grid_sample] and [resize], which read images between their pixels.

#include "compute/ops/interpolation.h"
#include "layers/general/general_layer.h"

namespace dusknet {
namespace {

/// The last three axes of its first input are an image, and any before them count images.
struct Interpolator : GeneralLayer {
    Interpolation how;
    Index images = 1;  // in a sample

    Interpolator(const LayerSetup& setup, Index operands) {
        inputs = read_operands(setup, operands);
        align_inputs(3);
        how.image = image_in(inputs[0].dims);
        how.is_nearest =
            setup.options.choice<bool>("mode", false, {{"bilinear", false}, {"nearest", true}});
        images = inputs[0].shape.size() / how.image.size();
        detail = how.is_nearest ? "nearest" : "bilinear";
    }

    static Shape image_in(const Dims& lengths) {
        return shape_from({lengths.end() - 3, lengths.end()});
    }

    void set_sides(const LayerSetup& setup, Index height, Index width) {
        how.result = {how.image.channels, height, width};
        Dims lengths = inputs[0].dims;
        std::ranges::copy(dims_from(how.result), lengths.end() - 3);
        set_dims(setup, lengths);
    }

    Span points() const {
        return inputs.size() > 1 ? inputs[1].values : Span{};
    }

    void forward(const Pass& pass) override {
        interpolate(how, pass.batch * images, inputs[0].values, points(), output);
    }

    void backward(const Pass& pass) override {
        if (points() && inputs[1].gradient) {
            find_point_gradient(how, pass.batch * images, inputs[0].values, points(),
                                output_gradient, inputs[1].gradient);
        }
        if (const Span dx = gradient_to_add_to(0, pass)) {
            add_image_gradient(how, pass.batch * images, output_gradient, points(), dx);
        }
    }

    /// Gives a tensor these lengths, with as many steps of a first axis as they leave.
    static onnx::Value export_stacked(onnx::Graph& graph, const onnx::Value& x, Dims lengths) {
        lengths.insert(lengths.begin(), -1);
        return graph.node("Reshape", {x, graph.integers(lengths)});
    }

    /// ONNX's operators take one batch of images, with their channels first.
    onnx::Value export_images(onnx::Graph& graph, const onnx::Value& x) const {
        return graph.channels_first(dims.size() > 3 ? export_stacked(graph, x, dims_from(how.image))
                                                    : x);
    }

    onnx::Value export_result(onnx::Graph& graph, const onnx::Value& planes) const {
        const onnx::Value result = graph.channels_last(planes);
        return dims.size() > 3 ? export_stacked(graph, result, dims) : result;
    }
};

struct GridSample final : Interpolator {
    bool aligns_corners;

    explicit GridSample(const LayerSetup& setup)
        : Interpolator(setup, 2), aligns_corners(setup.options.flag("align_corners")) {
        const Dims& of_points = inputs[1].dims;
        const Shape grid = image_in(of_points);
        if (grid.channels != 2 ||
            !std::equal(of_points.begin(), of_points.end() - 3, inputs[0].dims.begin())) {
            reject_inputs(setup.options, "they must be images, GxHxWxC, and points, Gxhxwx2");
        }
        set_sides(setup, grid.height, grid.width);
        how.repeats_border =
            setup.options.choice<bool>("padding", false, {{"zeros", false}, {"border", true}});
        how.x = spanning(how.image.width);
        how.y = spanning(how.image.height);
    }

    /// Takes -1 and 1 to the image's edges, or to the centres of its outermost pixels.
    Interpolation::Axis spanning(Index length) const {
        return {static_cast<float>(aligns_corners ? length - 1 : length) / 2,
                static_cast<float>(length - 1) / 2};
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        constexpr Index first_with_grid_sample = 16;
        graph.require_operator_set(first_with_grid_sample);
        const onnx::Value grid =
            export_stacked(graph, from[1], {how.result.height, how.result.width, 2});
        return export_result(
            graph, graph.node("GridSample", {export_images(graph, from[0]), grid},
                              {{"align_corners", Index{aligns_corners ? 1 : 0}},
                               {"mode", detail},
                               {"padding_mode", how.repeats_border ? "border" : "zeros"}}));
    }
};

struct ResizeLayer final : Interpolator {
    std::string_view coordinates;  // by ONNX's name

    explicit ResizeLayer(const LayerSetup& setup)
        : Interpolator(setup, 1),
          coordinates(setup.options.choice<std::string_view>("coordinates", "half_pixel",
                                                             {{"half_pixel", "half_pixel"},
                                                              {"align_corners", "align_corners"},
                                                              {"asymmetric", "asymmetric"}})) {
        Section& options = setup.options;
        const Shape like = options.has("like") ? setup.referred_to("like").shape : how.image;
        const double scale = options.number("scale", 1, {1e-6, 1e6});
        const auto read_side = [&](std::string_view key, Index usual) {
            const auto scaled = static_cast<Index>(scale * static_cast<double>(usual));
            return options.integer(key, std::max<Index>(scaled, 1));
        };
        set_sides(setup, read_side("height", like.height), read_side("width", like.width));
        how.repeats_border = true;
        how.x = stretching(how.image.width, how.result.width);
        how.y = stretching(how.image.height, how.result.height);
    }

    Interpolation::Axis stretching(Index inputs_along, Index outputs_along) const {
        const auto before = static_cast<double>(inputs_along);
        const auto after = static_cast<double>(outputs_along);
        const double scale = coordinates == "align_corners"
                                 ? (before - 1) / std::max(after - 1, 1.0)
                                 : before / after;
        double shift = coordinates == "half_pixel" ? (scale - 1) / 2 : 0;
        if (how.is_nearest) {
            // Points are multiples of twice this, so it settles ties and moves nothing else.
            const double nudge = 0.25 / after;
            shift += coordinates == "asymmetric" ? nudge - 0.5 : -nudge;
        }
        return {static_cast<float>(scale), static_cast<float>(shift)};
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const onnx::Value planes = export_images(graph, from[0]);
        const onnx::Value sizes =
            graph.concatenate({graph.slice(graph.node("Shape", {planes}), 0, {0, 1}),
                               graph.integers(onnx::lengths_of(how.result))},
                              0);
        return export_result(
            graph, graph.node("Resize", {planes, "", "", sizes},
                              {{"mode", how.is_nearest ? "nearest" : "linear"},
                               {"coordinate_transformation_mode", coordinates},
                               {"nearest_mode",
                                coordinates == "asymmetric" ? "floor" : "round_prefer_floor"}}));
    }
};

}  // namespace

std::unique_ptr<Layer> make_grid_sample(const LayerSetup& setup) {
    return std::make_unique<GridSample>(setup);
}

std::unique_ptr<Layer> make_resize(const LayerSetup& setup) {
    return std::make_unique<ResizeLayer>(setup);
}

}  // namespace dusknet
