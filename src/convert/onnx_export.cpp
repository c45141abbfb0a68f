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
#include "network/weights.h"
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

/// Gives each layer's output in the form that a reader wants. General layers have their channels
/// last and the others have them first, so nodes that convert are added where the two kinds meet.
class ExportedTensors {
public:
    ExportedTensors(Graph& graph, const Value& input, const Shape& shape) : graph_(graph) {
        tensors_[network_input] = {dims_from(shape), input, {}};
    }

    void add(const Layer& layer, const Value& output) {
        Tensor& tensor = tensors_[layer.index] = {layer.dims, {}, {}};
        (layer.is_general ? tensor.by_axes : tensor.planes) = output;
    }

    Value planes(Index layer) {
        Tensor& tensor = tensors_.at(layer);
        if (tensor.planes.empty()) {
            tensor.planes = graph_.channels_first(by_axes(layer, as_image(tensor)));
        }
        return tensor.planes;
    }

    Value by_axes(Index layer, const Dims& wanted) {
        Tensor& tensor = tensors_.at(layer);
        if (tensor.by_axes.empty()) {
            tensor.dims = as_image(tensor);
            tensor.by_axes = graph_.channels_last(tensor.planes);
        }
        return tensor.dims == wanted ? tensor.by_axes : graph_.reshape(tensor.by_axes, wanted);
    }

private:
    struct Tensor {
        Dims dims;
        Value planes;
        Value by_axes;
    };

    static Dims as_image(const Tensor& tensor) {
        return dims_from(shape_from(tensor.dims));
    }

    Graph& graph_;
    std::map<Index, Tensor> tensors_;
};

void add_layers(Graph& graph, ExportedTensors& tensors, const Architecture& architecture,
                const Cfg& cfg, const std::vector<std::optional<Coding>>& codings) {
    Json records = Json::array();
    for (const auto& layer : architecture.layers) {
        graph.set_scope(layer->name.empty() ? fmt::format("{}_{}", layer->type, layer->index)
                                            : valid_utf8(layer->name));
        onnx::Values from;
        for (const Input& read : layer->inputs) {
            from.push_back(layer->is_general && !read.dims.empty()
                               ? tensors.by_axes(read.layer, read.dims)
                               : tensors.planes(read.layer));
        }
        const auto* exportable = dynamic_cast<const Exportable*>(layer.get());
        if (exportable == nullptr) {
            fail("layer {} [{}] cannot be exported to ONNX", layer->index, layer->type);
        }
        Value output = exportable->export_to(graph, from);
        const onnx::Values parameters = graph.take_parameters();
        if (!layer->is_general && needs_record(*layer, parameters)) {
            output = output == from[0] ? graph.node("Identity", {output}) : output;
            records.push_back(
                record_layer(*layer, section_of(*layer, cfg), from, parameters, output));
        }
        const std::optional<Coding>& coding = codings[layer->index];
        tensors.add(*layer, coding ? graph.quantized(output, *coding) : output);
    }
    graph.add_metadata(recorded_layers_key, records.text());
}

/// Those of the task, and then the named ones, which take their place if there is no objective.
void add_outputs(Graph& graph, ExportedTensors& tensors, const Architecture& architecture,
                 BuiltInSteps& steps) {
    const std::vector<const Layer*> named = named_outputs(architecture.layers);
    if (named.empty() || !architecture.objectives.empty()) {
        onnx::Values outputs(architecture.layers.size());
        for (const Layer* end : architecture.with_companions(architecture.ends())) {
            outputs[end->index] = tensors.planes(end->index);
        }
        outputs.back() = steps.restore_units(tensors.planes(architecture.layers.back()->index));
        training_of(architecture.data).export_outputs(graph, architecture, outputs);
    }
    for (const Layer* layer : named) {
        const Dims& dims = layer->inputs[0].dims;
        graph.add_output(valid_utf8(layer->name), tensors.by_axes(layer->index, dims), dims);
    }
}

}  // namespace

Graph export_model(Model& model) {
    Plan plan(model, {.fused = false, .is_for_one_pass = true});
    plan.refresh();  // which folds normalization
    const Architecture& architecture = plan.architecture();
    Graph graph;
    graph.reserve(weights_file_size(model));
    BuiltInSteps steps(model, graph);
    const Value input = graph.add_input("input", onnx::lengths_of(architecture.input_shape()));
    ExportedTensors tensors(graph, steps.normalize(input), architecture.input_shape());
    add_layers(graph, tensors, architecture, model.cfg(), output_codings(model));
    add_outputs(graph, tensors, architecture, steps);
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
