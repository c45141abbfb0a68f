#include "convert/onnx_export.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "base/json.h"
#include "base/lists.h"
#include "convert/onnx/built_in_steps.h"
#include "convert/onnx/recorded_layers.h"
#include "layers/capabilities.h"
#include "network/plan/plan.h"
#include "network/trained_input.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

using onnx::Graph;
using onnx::Value;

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

}  // namespace

Graph export_model(Model& model) {
    Plan plan(model, {.fused = false});
    plan.refresh();  // which folds normalization
    const Architecture& architecture = plan.architecture();
    Graph graph;
    BuiltInSteps steps(model, graph);
    const Value input = graph.add_input("input", onnx::lengths_of(architecture.input_shape()));
    onnx::Values outputs =
        add_layers(graph, steps.normalize(input), architecture, model.cfg(), output_codings(model));
    outputs.back() = steps.restore_units(outputs.back());
    training_of(architecture.data).export_outputs(graph, architecture, outputs);
    add_preprocessing(graph, model);
    steps.add_metadata();
    if (!model.names.names.empty()) {
        const auto names = transformed(indices_below(architecture.classes()),
                                       [&](Index i) { return model.names.of(i); });
        graph.add_metadata("names", Json(names).text());
    }
    if (!model.provenance.licence.empty()) {
        graph.add_metadata("license", model.provenance.licence);
    }
    return graph;
}

}  // namespace dusknet
