#include <fmt/format.h>

#include "layers/parts/int8_product.h"
#include "layers/parts/learning_keys.h"
#include "layers/parts/window.h"

namespace dusknet {
namespace {

PaddedWindow read_convolution_window(Section& options) {
    PaddedWindow padded = read_window(options, 1);
    const Index dilation = options.integer("dilation", 1, window_sizes);
    const Index given_padding = options.integer("padding", 0, window_paddings);
    // As in Darknet, dilation spreads the padding too, and leaves the output's size alone. So the
    // padding after the input is whatever keeps that size, and may be negative.
    const auto pad = [&](WindowAxis& axis, Index& after) {
        const Index padding = options.flag("pad") ? axis.size / 2 : given_padding;
        axis.dilation = padded.window.cells() == 1 ? 1 : dilation;
        axis.padding = padding * axis.dilation;
        after = 2 * padding - axis.padding + axis.extent() - axis.size;
    };
    pad(padded.window.y, padded.below);
    pad(padded.window.x, padded.right);
    read_padding_of_sides(options, padded, window_paddings.most, window_paddings.most);
    return padded;
}

ReceptiveField receptive_field_of(const ConvolutionShape& geometry) {
    const Window& window = geometry.window;
    if (window.y != WindowAxis{} || geometry.output.pixels() != geometry.input.pixels()) {
        return ReceptiveField::all;
    }
    if (window.x == WindowAxis{}) {
        return ReceptiveField::token;
    }
    const bool is_causal = window.x.stride == 1 && window.x.padding >= window.x.extent() - 1;
    return is_causal ? ReceptiveField::window : ReceptiveField::all;
}

/// Weights are [y][x][channel][filter] in memory, and [filter][channel][y][x] in the file.
struct Convolutional final : Layer, Exportable, Tunable, Chainable {
    Parameter weights;
    OutputStage stage;
    Int8Product int8{*this, weights, stage};
    ConvolutionShape geometry;
    std::unique_ptr<Convolution> convolution;
    bool packs_ahead = false;
    Span packed_weights;  // if so, in the order that the kernel reads them

    explicit Convolutional(const LayerSetup& setup) : stage(*this, setup.options) {
        inputs = {setup.previous()};
        Section& options = setup.options;
        const Shape& input = inputs[0].shape;
        const Index filters = options.integer("filters", 1);
        const Index groups = options.integer("groups", 1);
        if (input.channels % groups != 0 || filters % groups != 0) {
            options.reject("groups",
                           fmt::format("it must divide both the {} input channels and the "
                                       "{} filters",
                                       input.channels, filters));
        }
        const PaddedWindow padded = read_convolution_window(options);
        const Window& window = padded.window;
        options.refuse({"xnor", "binary", "bin_output", "antialiasing", "flipped", "sway", "rotate",
                        "stretch", "stretch_sway", "coordconv"});
        options.refuse_in_training({"assisted_excitation", "cbn", "grad_centr", "dot"});

        shape = slide_window(setup, padded, input, filters);
        geometry = {input, shape, window, groups};
        int8.shape = geometry;
        const Index channels = geometry.group_channels();
        size_key = "filters";
        weights = declare_weights(
            options, {{{filters, 1}, {channels, filters}, {window.cells(), channels * filters}}},
            geometry.group_filters() * window.cells());
        const Index middle = window.y.size / 2 * window.x.size + window.x.size / 2;
        weights.diagonal = {geometry.group_filters(), window.cells(), middle};
        stage.declare_parameters(options);
        receptive_field = receptive_field_of(geometry);
        multiply_adds = static_cast<double>(weights.size()) * static_cast<double>(shape.pixels());
        int8_product =
            suits_int8(int8.shape) && !mixes_channels(stage.activation) ? &int8 : nullptr;
    }

    std::vector<Parameter*> parameters() override {
        return stage.parameters_before(weights);
    }

    void plan(Index batch, TensorRequests& tensors) override {
        if (int8.is_used()) {
            int8.plan(batch, tensors);
            return;
        }
        geometry.input_zeros = inputs[0].zeros;
        convolution = plan_convolution(*device, geometry, batch, mode, precision);
        kernel_name = convolution->kernel_name();
        packs_ahead = mode == Mode::inference && !tensors.is_for_one_pass;
        tensors.keep(packed_weights, packs_ahead ? convolution->packed_size() : 0);
        tensors.need_workspace(convolution->workspace_size() +
                               (tensors.is_for_one_pass ? convolution->packed_size() : 0));
        stage.plan(batch, tensors);
    }

    void tune(const Warn& warn) override {
        if (!int8.is_used()) {
            convolution->tune(warn);
            kernel_name = convolution->kernel_name();
        }
    }

    void prepare() override {
        if (int8.is_used()) {
            int8.prepare();
            return;
        }
        if (packs_ahead) {
            convolution->pack(weights.values, packed_weights, workspace);
        }
        stage.prepare();
    }

    const Convolution* sole_convolution() const override {
        const bool is_sole = packs_ahead && fits_in_epilogue(stage.activation, mode);
        return is_sole ? convolution.get() : nullptr;
    }

    ConvolutionForward convolution_operands(const Pass& pass) override {
        const auto [epilogue, y, moments] = stage.begin_forward();
        return {pass.batch, inputs[0].values, weights.values, packed_weights, epilogue,
                y,          moments,          workspace};
    }

    void forward(const Pass& pass) override {
        if (int8.is_used()) {
            int8.forward(pass);
            return;
        }
        convolution->forward(convolution_operands(pass));
        stage.finish_forward(pass);
    }

    void backward(const Pass& pass) override {
        const std::optional<CentreGradient> last_pass = stage.backward(pass);
        convolution->backward({pass.batch, inputs[0].values, weights.values, output_gradient,
                               pass.gradient_of(weights), inputs[0].gradient, workspace,
                               last_pass ? &*last_pass : nullptr});
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const Window& window = geometry.window;
        auto [attributes, computed] = ExportedWindow(window, geometry.input, shape);
        attributes.push_back({"dilations", onnx::Integers{window.y.dilation, window.x.dilation}});
        attributes.push_back({"group", geometry.groups});
        const onnx::Integers lengths{shape.channels, geometry.group_channels(), window.y.size,
                                     window.x.size};
        const onnx::Value product =
            graph.node("Conv", int8.export_operands(graph, from[0], lengths), attributes);
        return export_activation(graph, stage.activation, graph.fit(product, computed, shape));
    }

    std::string summary() const override {
        const std::string groups =
            geometry.groups > 1 ? fmt::format("{} groups, ", geometry.groups) : "";
        return fmt::format("{}, {}{}", describe_window(geometry.window), groups, stage.summary());
    }
};

}  // namespace

std::unique_ptr<Layer> make_convolutional(const LayerSetup& setup) {
    return std::make_unique<Convolutional>(setup);
}

}  // namespace dusknet
