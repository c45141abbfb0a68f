// [detect], an anchor-free head. It reads a layer of boxes and a layer of class scores for each
// level of a feature pyramid. Its output has a pixel for each cell of each level, which holds a box
// and the classes' probabilities, and then any figure.

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "compute/ops/decode_level.h"
#include "layers/outputs/figure_branch.h"
#include "layers/outputs/head_keys.h"

namespace dusknet {
namespace {

struct Detect final : Layer, Exportable {
    AnchorFreeHead head{};
    std::vector<Level> levels;
    FigureBranch figures;
    size_t inputs_in_level = 0;

    explicit Detect(const LayerSetup& setup) : figures(setup) {
        head.has_objectness = setup.options.has("objectness");
        head.figure = figures.kind;
        head.figure_channels = figures.channels;
        inputs_in_level = head.layers_in_level();
        read_inputs(setup);
        head.coding = setup.options.choice<BoxCoding>("box_coding", BoxCoding::distribution,
                                                      {{"distribution", BoxCoding::distribution},
                                                       {"offsets", BoxCoding::offsets},
                                                       {"distances", BoxCoding::distances}});
        head.bins = inputs[0].shape.channels / 4;
        head.classes = inputs[1].shape.channels;
        check_channels(setup.options);
        const Shape& image = setup.input.shape;
        for (size_t i = 0; i < inputs.size(); i += inputs_in_level) {
            const Shape& grid = inputs[i].shape;
            levels.push_back(
                {PixelGrid(grid), static_cast<float>(image.width) / static_cast<float>(grid.width),
                 static_cast<float>(image.height) / static_cast<float>(grid.height), head.cells});
            head.cells += grid.pixels();
            class_sources.push_back(inputs[i + 1].layer);
        }
        shape = setup.checked({head.floats_in_cell(), 1, head.cells});
        box_coder = {.fields = {head.classes, BoxFields::Squash::none},
                     .anchors = {},
                     .overlap = read_overlap_measure(setup.options),
                     .decoded_in = image,
                     .skeleton = figures.skeleton};
        objective = head_objective(setup, shape, *box_coder);
        add_figures(setup.options);
        add_loss(setup.options, image);
        if (figures.skeleton) {
            objective->adapt_data = [adapt = objective->adapt_data, skeleton = figures.skeleton](
                                        Section& net, DataSpec& spec) {
                adapt(net, spec);
                spec.keypoint_names = skeleton->names;
            };
        }
    }

    void add_figures(const Section& options) {
        objective->targets.task = figures.task;
        objective->targets.figure_floats = figures.target_floats();
        for (size_t i = 1; i <= levels.size() && figures.channels > 0; ++i) {
            box_coder->figure_layers.push_back(inputs[i * inputs_in_level - 1].layer);
        }
        if (figures.prototypes) {
            if (std::ranges::count(inputs, figures.prototypes->layer, &Input::layer) > 0) {
                options.reject("prototypes", "that layer is listed twice");
            }
            inputs.push_back(*figures.prototypes);
            objective->companions = {figures.prototypes->layer};
        }
    }

    /// They are kept level by level.
    void read_inputs(const LayerSetup& setup) {
        const std::array<std::string_view, 4> level_keys{
            "boxes", "scores", head.has_objectness ? "objectness" : figures.key, figures.key};
        Section& options = setup.options;
        const size_t count = setup.all_referred_to("boxes").size();
        if (count == 0) {
            options.reject(
                "it needs a layer of boxes and one of scores for each level, as in "
                "boxes=box8,box16 and scores=score8,score16" +
                options.misspelling_of({"boxes"}));
        }
        inputs.resize(count * inputs_in_level);
        std::set<Index> seen;
        for (size_t role = 0; role < inputs_in_level; ++role) {
            const std::string_view key = level_keys[role];
            const std::vector<Input> listed = setup.all_referred_to(key);
            if (listed.size() != count) {
                options.reject(key, fmt::format("boxes lists {}, and this must list as many",
                                                count_of(static_cast<Index>(count), "layer")));
            }
            for (size_t i = 0; i < count; ++i) {
                const Input& input = inputs[i * inputs_in_level + role] = listed[i];
                const Input& boxes = inputs[i * inputs_in_level];
                if (!seen.insert(input.layer).second) {
                    options.reject(key, fmt::format("layer {} is listed twice", input.layer));
                }
                if (input.shape.height != boxes.shape.height ||
                    input.shape.width != boxes.shape.width ||
                    input.shape.channels != listed[0].shape.channels) {
                    options.reject(
                        key,
                        fmt::format("layer {} gives {}, but needs the channels of layer {}, "
                                    "which gives {}, and the sides of layer {}, which gives {}",
                                    input.layer, input.shape.text(), listed[0].layer,
                                    listed[0].shape.text(), boxes.layer, boxes.shape.text()));
                }
            }
        }
    }

    void check_channels(const Section& options) const {
        const Index channels = inputs[0].shape.channels;
        if (head.coding != BoxCoding::distribution && channels != 4) {
            options.reject("boxes",
                           fmt::format("with this box_coding these layers need filters=4, but "
                                       "they have {}",
                                       channels));
        }
        if (head.coding == BoxCoding::distribution && (channels % 4 != 0 || head.bins < 2)) {
            options.reject(
                "boxes", fmt::format("these layers need two or more bins for each of a box's four "
                                     "edges, as with filters=32 or 64, but they have {} in all",
                                     channels));
        }
        if (head.has_objectness && inputs[2].shape.channels != 1) {
            options.reject("objectness", "these layers need filters=1");
        }
    }

    void add_loss(Section& options, const Shape& image) {
        for (const Input& input : inputs) {
            objective->sources.push_back(input.layer);
        }
        // These are known even if reading stops at a fault.
        options.ignore({"jitter", "resize", "random", "cells_for_object", "alpha", "beta",
                        "box_weight", "distribution_weight", "class_weight"});
        options.read_for_training([&] {
            read_scene_augmentation(options, *objective);
            objective->loss =
                make_anchor_free_loss(options, image, head, levels, figures.make_loss(options));
        });
    }

    void forward(const Pass& pass) override {
        for (size_t i = 0; i < levels.size(); ++i) {
            const Input* own = &inputs[i * inputs_in_level];
            decode_level(
                head, levels[i], pass.batch,
                {own[0].values, own[1].values, head.has_objectness ? own[2].values : Span{}},
                output);
            if (figures.channels > 0) {
                decode_figures(head, levels[i], pass.batch, own[inputs_in_level - 1].values,
                               output);
            }
        }
    }

    void backward(const Pass& /*pass*/) override {
        refuse_to_train_through(*this);
    }

    /// Gives [sample][field][cell].
    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        onnx::Values of_levels;
        for (size_t i = 0; i < levels.size(); ++i) {
            const auto probabilities = [&](size_t role, Index channels) {
                const onnx::Value& logits = from[i * inputs_in_level + role];
                return graph.node("Sigmoid",
                                  {graph.reshape(logits, {channels, levels[i].cells()})});
            };
            onnx::Value scores = probabilities(1, head.classes);
            if (head.has_objectness) {
                scores = graph.node("Mul", {scores, probabilities(2, 1)});
            }
            onnx::Values fields{export_boxes(graph, levels[i], from[i * inputs_in_level]), scores};
            if (figures.channels > 0) {
                const onnx::Value& numbers = from[(i + 1) * inputs_in_level - 1];
                fields.push_back(figures.export_level(graph, levels[i], numbers, fields[0]));
            }
            of_levels.push_back(graph.concatenate(fields, 1));
        }
        return graph.concatenate(of_levels, 2);
    }

    onnx::Value export_boxes(onnx::Graph& graph, const Level& level,
                             const onnx::Value& logits) const {
        const Index cells = level.cells();
        const bool has_offsets = head.coding == BoxCoding::offsets;
        std::vector<float> origins(2 * cells);  // [x, y][cell]
        for (Index cell = 0; cell < cells; ++cell) {
            const PixelGrid::Place place = level.grid.place_of(cell);
            origins[cell] = static_cast<float>(place.x) + (has_offsets ? 0 : 0.5F);
            origins[cells + cell] = static_cast<float>(place.y) + (has_offsets ? 0 : 0.5F);
        }
        const onnx::Value fields =
            head.bins == 1 ? graph.reshape(logits, {4, cells}) : export_means(graph, cells, logits);
        const onnx::Value first = graph.slice(fields, 1, {0, 2});
        const onnx::Value second = graph.slice(fields, 1, {2, 4});
        const onnx::Value offsets =
            has_offsets ? first : graph.affine(graph.node("Sub", {second, first}), 0.5F);
        const onnx::Value centres = graph.node("Add", {offsets, graph.floats({2, cells}, origins)});
        const onnx::Value sizes =
            has_offsets ? graph.node("Exp", {second}) : graph.node("Add", {first, second});
        const std::vector<float> cell_sizes{level.cell_width, level.cell_height, level.cell_width,
                                            level.cell_height};
        return graph.node(
            "Mul", {graph.concatenate({centres, sizes}, 1), graph.floats({4, 1}, cell_sizes)});
    }

    onnx::Value export_means(onnx::Graph& graph, Index cells, const onnx::Value& logits) const {
        std::vector<float> distances(head.bins);
        std::iota(distances.begin(), distances.end(), 0.0F);
        const onnx::Value shares = graph.node(
            "Softmax", {graph.reshape(logits, {4, head.bins, cells})}, {{"axis", Index{2}}});
        const onnx::Value terms =
            graph.node("Mul", {shares, graph.floats({head.bins, 1}, distances)});
        return graph.node("ReduceSum", {terms, graph.integers({2})}, {{"keepdims", Index{0}}});
    }

    std::string summary() const override {
        return fmt::format("{}, {}{}{}", count_of(std::ssize(levels), "level"),
                           count_of(head.classes, "class"), figures.key.empty() ? "" : ", with ",
                           figures.key);
    }
};

}  // namespace

std::unique_ptr<Layer> make_detect(const LayerSetup& setup) {
    return std::make_unique<Detect>(setup);
}

}  // namespace dusknet
