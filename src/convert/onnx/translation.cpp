#include "convert/onnx/translation.h"

#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "convert/onnx/elementwise.h"
#include "convert/onnx/probes.h"

namespace dusknet {
namespace {

using onnx::Node;

using OperatorFunction = decltype(Operator::run);

OperatorFunction find_in(const Operators& table, std::string_view name) {
    const auto found = std::ranges::find(table, name, &Operator::name);
    return found == table.end() ? nullptr : found->run;
}

/// Among those that take computed tensors.
OperatorFunction find_operator(const Node& node) {
    for (const Operators* table :
         {&axis_operators(), &compound_operators(), &layer_operators(), &layout_operators()}) {
        if (const OperatorFunction function = find_in(*table, node.op)) {
            return function;
        }
    }
    return is_elementwise(node) ? run_elementwise : nullptr;
}

/// Whether the node's results are the same for any input to the graph.
bool gives_constants(const Operands& operands) {
    const std::string& op = operands.node.op;
    return op == "Shape" || op == "Size" || op == probe_op ||
           std::ranges::all_of(operands.inputs,
                               [](const auto& input) { return !input || input->constant; });
}

void require_supported_operators(const onnx::ModelFile& model) {
    std::map<std::string, Index> unsupported;
    for (const Node& node : model.nodes) {
        if (find_operator(node) == nullptr && find_in(constant_operators(), node.op) == nullptr) {
            ++unsupported[node.op];
        }
    }
    std::string list;
    for (const auto& [op, count] : unsupported) {
        list += fmt::format("{}{} ({})", list.empty() ? "" : ", ", excerpt(op),
                            count_of(count, "node"));
    }
    if (!list.empty()) {
        fail("it has operators that are not supported: {}{}", list,
             unsupported.contains("NonMaxSuppression")
                 ? ". Export a detector without its suppression"
                 : "");
    }
}

/// The module or layer in a path that an exporter has made, or nothing if it is no path.
std::string scope_in(std::string_view path) {
    const std::vector<std::string_view> parts = split(path, '/');
    if (parts.size() < 2) {
        return "";
    }
    if (!path.starts_with('/')) {  // Keras has MODEL/LAYER/OPERATION, and we have LAYER/OPERATION
        return std::string(parts[parts.size() > 2 ? 1 : 0]);
    }
    std::string scope;  // PyTorch has /layer1/layer1.0/conv1/Conv
    for (size_t i = 1; i + 1 < parts.size(); ++i) {
        if (!parts[i + 1].starts_with(std::string(parts[i]) + '.')) {
            scope += fmt::format("{}{}", scope.empty() ? "" : ".", parts[i]);
        }
    }
    return scope;
}

std::string suggest_name(const Node& node) {
    constexpr std::string_view suffix = ".weight";
    const std::string weights = node.inputs.size() > 1 ? node.inputs[1] : "";
    if (weights.ends_with(suffix)) {
        return weights.substr(0, weights.size() - suffix.size());
    }
    const std::string scope = scope_in(node.name);
    return scope.empty() && node.op == "Conv" ? scope_in(weights) : scope;
}

class Translator {
public:
    Translator(const onnx::ModelFile& model, onnx::TensorLoader& loader, Index batch, Draft& draft)
        : model_(model), loader_(loader), batch_(batch), draft_(draft) {}

    GraphValues translate(const TensorView& input) {
        values_[model_.inputs[0].name] = {.view = input};
        for (const Node& node : model_.nodes) {
            try {
                run(node);
            } catch (Error& error) {
                rethrow_at(describe_node(node), error);
            }
        }
        GraphValues outputs;
        for (const onnx::Value& name : model_.outputs) {
            outputs.push_back(value_of(name));
        }
        return outputs;
    }

private:
    GraphValue load(const onnx::StoredTensor& stored) {
        GraphValue value = GraphValue::of(loader_.load(stored));
        value.stored_type = stored.type;
        if (loaded_.insert(&stored).second) {
            room_for_constants_ += 8 * std::ssize(value.constant->values);
        }
        return value;
    }

    /// Weights are decoded when they are read, so that no more than one layer's are held twice.
    GraphValue value_of(const onnx::Value& name) {
        if (const auto known = values_.find(name); known != values_.end()) {
            return known->second;
        }
        if (!model_.initializers.contains(name)) {
            fail("the tensor {} is read before anything makes it", excerpt(name));
        }
        return load(model_.initializers.at(name));
    }

    void keep(const onnx::Value& name, GraphValue value) {
        constexpr size_t highest_rank = 8;
        room_for_constants_ -= value.constant ? std::ssize(value.constant->values) : 0;
        if (room_for_constants_ < 0 || value.lengths().size() > highest_rank) {
            fail("its result, {}, is out of all proportion to the model",
                 describe_lengths(value.lengths()));
        }
        if (!name.empty() && !values_.emplace(name, std::move(value)).second) {
            fail("another tensor is called {} too", excerpt(name));
        }
    }

    Operands operands_of(const Node& node) {
        const auto maker_of = [this](const onnx::Value& name) {
            return makers_.contains(name) ? std::optional(operands_of(*makers_[name]))
                                          : std::nullopt;
        };
        Operands operands{node, {}, model_.operator_set, batch_, draft_, maker_of};
        for (const onnx::Value& name : node.inputs) {
            operands.inputs.push_back(name.empty() ? std::nullopt : std::optional(value_of(name)));
        }
        if (const auto& stored = node.attribute("value").tensor) {
            operands.inputs.emplace_back(load(*stored));
        }
        return operands;
    }

    void run(const Node& node) {
        const Index first_new_layer = std::ssize(draft_.layers);
        GraphValues results = run_operator(operands_of(node));
        if (node.op == probe_op) {
            constexpr Index most_probed = Index{1} << 25;
            const Index values =
                std::min<Index>(std::ssize(results[0].constant->values), most_probed - probed_);
            probed_ += values;
            room_for_constants_ += 16 * values;
        }
        for (size_t i = 0; i < node.outputs.size(); ++i) {
            if (i < results.size()) {
                keep(node.outputs[i], std::move(results[i]));
            } else if (!node.outputs[i].empty()) {
                fail("its output {} is not supported", i);
            }
        }
        makers_[node.outputs[0]] = &node;
        for (Index layer = first_new_layer; layer < std::ssize(draft_.layers); ++layer) {
            draft_.named(layer, suggest_name(node));
        }
    }

    const onnx::ModelFile& model_;
    onnx::TensorLoader& loader_;
    Index batch_;
    Draft& draft_;
    std::map<onnx::Value, GraphValue> values_;
    std::map<onnx::Value, const Node*> makers_;  // of first outputs

    // What is computed from constants may be only so much larger than those of the file.
    std::set<const onnx::StoredTensor*> loaded_;
    Index probed_ = 0;  // the values of probes that count among those
    Index room_for_constants_ = 1 << 24;
};

}  // namespace

void keep_needed_nodes(onnx::ModelFile& model) {
    std::set<onnx::Value> needed(model.outputs.begin(), model.outputs.end());
    const auto is_needed = [&](const onnx::Value& name) {
        return !name.empty() && needed.contains(name);
    };
    std::vector<Node> kept;
    for (auto node = model.nodes.rbegin(); node != model.nodes.rend(); ++node) {
        if (std::any_of(node->outputs.begin(), node->outputs.end(), is_needed)) {
            std::ranges::replace_if(node->outputs, std::not_fn(is_needed), onnx::Value{});
            needed.insert(node->inputs.begin(), node->inputs.end());
            kept.push_back(std::move(*node));
        }
    }
    std::reverse(kept.begin(), kept.end());
    model.nodes = std::move(kept);
    require_supported_operators(model);
}

GraphValues translate_graph(const onnx::ModelFile& model, onnx::TensorLoader& loader,
                            const TensorView& input, Index batch, Draft& draft) {
    return Translator(model, loader, batch, draft).translate(input);
}

GraphValues run_operator(const Operands& operands) {
    const OperatorFunction fold = find_in(constant_operators(), operands.node.op);
    if (fold != nullptr && gives_constants(operands)) {
        if (GraphValues results = fold(operands); !results.empty()) {
            return results;
        }
    }
    const OperatorFunction function = find_operator(operands.node);
    if (function == nullptr) {
        fail("it is supported only for constants");
    }
    return function(operands);
}

}  // namespace dusknet
