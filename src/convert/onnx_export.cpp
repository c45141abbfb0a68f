#include "convert/onnx_export.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "base/json.h"
#include "convert/onnx/built_in_steps.h"
#include "convert/onnx/recorded_layers.h"
#include "layers/capabilities.h"
#include "network/plan/plan.h"
#include "network/trained_input.h"

namespace dusknet {
namespace {

using onnx::Graph;
using onnx::Value;

/// Each is [sample][box][field]. Boxes go anchor by anchor, and within that row by row.
struct DecodedBoxes {
    Value boxes;
    Value scores;
};

DecodedBoxes decode(Graph& graph, const Layer& layer, const Value& output, const Shape& input) {
    const BoxCoder& coder = *layer.box_coder;
    const Shape& grid = layer.shape;
    const Index anchors = std::ssize(coder.anchors);
    const Value planes = graph.reshape(output, {anchors, coder.fields.count(), grid.pixels()});
    const Value fields = graph.node("Transpose", {planes}, {{"perm", onnx::Integers{0, 1, 3, 2}}});
    const auto take = [&](Index begin, Index end) {
        return graph.slice(fields, 3, {begin, end});
    };
    const auto width = static_cast<float>(input.width);
    const auto height = static_cast<float>(input.height);

    std::vector<float> corners;
    for (Index pixel = 0; pixel < grid.pixels(); ++pixel) {
        const Pixel cell = pixel_at(grid, pixel);
        corners.insert(corners.end(), {static_cast<float>(cell.x), static_cast<float>(cell.y)});
    }
    const Value in_cells = graph.node("Add", {take(BoxFields::centre, BoxFields::size),
                                              graph.floats({grid.pixels(), 2}, corners)});
    const Value cell_size = graph.floats(
        {2}, {width / static_cast<float>(grid.width), height / static_cast<float>(grid.height)});
    const Value centre = graph.node("Mul", {in_cells, cell_size});

    std::vector<float> anchor_sizes;
    for (const BoxCoder::Anchor& anchor : coder.anchors) {
        anchor_sizes.insert(anchor_sizes.end(), {anchor.width * width, anchor.height * height});
    }
    const Value stored = take(BoxFields::size, BoxFields::objectness);
    const Value factor = coder.squared_sizes ? graph.affine(graph.node("Mul", {stored, stored}), 4)
                                             : graph.node("Exp", {stored});
    const Value size = graph.node("Mul", {factor, graph.floats({anchors, 1, 2}, anchor_sizes)});

    const Value corner = graph.node("Sub", {centre, graph.affine(size, 0.5F)});
    const Value scores = graph.node("Mul", {take(BoxFields::first_class, coder.fields.count()),
                                            take(BoxFields::objectness, BoxFields::first_class)});
    const Index boxes = anchors * grid.pixels();
    return {graph.reshape(graph.concatenate({corner, size}, 3), {boxes, 4}),
            graph.reshape(scores, {boxes, coder.fields.classes})};
}

void add_anchored_boxes(Graph& graph, const Architecture& architecture,
                        const onnx::Values& outputs) {
    graph.set_scope("decode");
    onnx::Values boxes;
    onnx::Values scores;
    Index count = 0;
    for (const Layer* layer : architecture.objectives) {
        const DecodedBoxes decoded =
            decode(graph, *layer, outputs[layer->index], architecture.input_shape());
        boxes.push_back(decoded.boxes);
        scores.push_back(decoded.scores);
        count += std::ssize(layer->box_coder->anchors) * layer->shape.pixels();
    }
    graph.add_output("boxes", graph.concatenate(boxes, 1), {count, 4});
    graph.add_output("scores", graph.concatenate(scores, 1), {count, architecture.classes()});
    graph.add_metadata("box_format", "left,top,width,height");
}

void add_detector_outputs(Graph& graph, const Architecture& architecture,
                          const onnx::Values& outputs) {
    const Layer& head = *architecture.objectives.back();
    if (head.box_coder->decoded_in) {
        graph.add_output("output", outputs[head.index], {head.shape.channels, head.shape.pixels()});
        graph.add_metadata("box_format", "centre_x,centre_y,width,height");
    } else {
        add_anchored_boxes(graph, architecture, outputs);
    }
    const std::optional<float> exponent = head.box_coder->overlap.distance_exponent;
    graph.add_metadata("nms_kind", exponent ? "diounms" : "default");
    if (exponent) {
        graph.add_metadata("beta_nms", fmt::format("{}", *exponent));
    }
}

std::string_view name_of(Resize rule) {
    if (rule == Resize::crop) {
        return "crop";
    }
    return rule == Resize::stretch ? "stretch" : "letterbox";
}

/// What a caller needs, to make an input of an image.
void add_preprocessing(Graph& graph, const Model& model) {
    const InputSpec& input = model.data_spec().input;
    graph.add_metadata("resize", name_of(input.resize));
    if (input.filter != ResizeFilter::darknet) {
        graph.add_metadata("antialias", input.filter == ResizeFilter::bicubic ? "bicubic" : "1");
    }
    Section net = model.cfg().net;
    for (const auto& [key, kind] : input_keys) {
        if (kind == InputKey::Kind::sampling && key != "antialias" && net.has(key)) {
            graph.add_metadata(key, net.word(key, ""));
        }
    }
}

/// For each layer: its output's coding, if a quantized model keeps that in bytes when it runs.
std::vector<std::optional<Coding>> output_codings(Model& model) {
    std::vector<std::optional<Coding>> codings(model.architecture().layers.size());
    if (model.quantization) {
        const Plan plan(model, {});
        for (const auto& layer : plan.layers()) {
            // A layer that a shortcut was fused into writes that shortcut's output, and not its
            // own.
            const size_t own_inputs = model.architecture().layers[layer->index]->inputs.size();
            if (layer->inputs.size() == own_inputs) {
                codings[layer->index] = plan.layers()[plan.stand_in_for(layer->index)]->coding;
            }
        }
    }
    return codings;
}

/// With the key that time_steps implies, since an imported cfg has no time_steps.
Section section_of(const Layer& layer, const Cfg& cfg) {
    Section section = cfg.layers[layer.index];
    if (layer.type == "softmax" && layer.receptive_field == ReceptiveField::token) {
        section.set("spatial", "1", cfg.path);
    }
    return section;
}

/// Returns each layer's output.
onnx::Values add_layers(Graph& graph, const Value& input, const Architecture& architecture,
                        const Cfg& cfg, const std::vector<std::optional<Coding>>& codings) {
    onnx::Values outputs;
    Json records = Json::array();
    for (const auto& layer : architecture.layers) {
        onnx::Values from;
        for (const Input& read : layer->inputs) {
            from.push_back(read.layer == network_input ? input : outputs[read.layer]);
        }
        graph.set_scope(layer->name.empty() ? fmt::format("{}_{}", layer->type, layer->index)
                                            : valid_utf8(layer->name));
        const auto* exportable = dynamic_cast<const Exportable*>(layer.get());
        if (exportable == nullptr) {
            fail("layer {} [{}] cannot be exported to ONNX", layer->index, layer->type);
        }
        Value output = exportable->export_to(graph, from);
        const onnx::Values parameters = graph.take_parameters();
        if (needs_record(*layer, parameters)) {
            output = output == from[0] ? graph.node("Identity", {output}) : output;
            records.push_back(
                record_layer(*layer, section_of(*layer, cfg), from, parameters, output));
        }
        const std::optional<Coding>& coding = codings[layer->index];
        outputs.push_back(coding ? graph.quantized(output, *coding) : output);
    }
    graph.add_metadata(recorded_layers_key, records.text());
    return outputs;
}

void add_names(Graph& graph, const Model& model) {
    Json list = Json::array();
    for (Index i = 0; i < model.architecture().classes(); ++i) {
        list.push_back(model.names.of(i));
    }
    graph.add_metadata("names", list.text());
}

}  // namespace

Graph export_model(Model& model) {
    Plan plan(model, {.fused = false});
    plan.refresh();  // which folds normalization
    const Architecture& architecture = plan.architecture();
    Graph graph;
    BuiltInSteps steps(model, graph);
    const Value input = graph.add_input("input", onnx::lengths_of(architecture.input_shape()));
    const onnx::Values outputs =
        add_layers(graph, steps.normalize(input), architecture, model.cfg(), output_codings(model));
    if (architecture.is_detector()) {
        add_detector_outputs(graph, architecture, outputs);
    } else {
        graph.add_output("output", steps.restore_units(outputs.back()),
                         onnx::lengths_of(architecture.output_shape()));
    }
    add_preprocessing(graph, model);
    steps.add_metadata();
    if (!model.names.names.empty()) {
        add_names(graph, model);
    }
    if (!model.provenance.licence.empty()) {
        graph.add_metadata("license", model.provenance.licence);
    }
    return graph;
}

}  // namespace dusknet
