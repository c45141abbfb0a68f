#include "convert/onnx/probes.h"

#include <cmath>

#include "base/fail.h"
#include "base/random.h"

namespace dusknet {

GraphValues make_probe(const Operands& operands) {
    constexpr Index most_values = Index{1} << 24;
    const Random random = Random{}.stream(operands.any(0).layer);
    HostTensor probe{operands.lengths_with_batch(0), {}};
    const Index count = count_elements(probe.lengths);
    if (count > most_values) {
        throw WrongSize(fmt::format(
            "its {} values are too many to try the decoding on; export it with a batch of 1, or "
            "take a smaller input",
            count));
    }
    for (Index i = 0; i < count; ++i) {
        probe.values.push_back(4 * random.uniform(i) - 2);
    }
    return {GraphValue::of(std::move(probe))};
}

void insert_probes(onnx::ModelFile& model, const std::set<onnx::Value>& tensors) {
    std::vector<onnx::Node> nodes;
    for (const onnx::Node& node : model.nodes) {
        nodes.push_back(node);
        if (!node.outputs.empty() && tensors.contains(node.outputs[0])) {
            const onnx::Value probe = node.outputs[0];
            const onnx::Value replaced = nodes.back().outputs[0] = probe + " before its probe";
            nodes.push_back({std::string(probe_op), node.name, {replaced}, {probe}, {}});
            model.outputs.insert(model.outputs.end(), {replaced, probe});
        }
    }
    model.nodes = std::move(nodes);
}

bool agrees_with_probe(float found, float expected) {
    return std::abs(found - expected) <= 1e-3 + 1e-4 * std::abs(expected);
}

bool has_op(const onnx::Node& node, Keys ops) {
    return std::find(ops.begin(), ops.end(), node.op) != ops.end();
}

bool reads_any(const onnx::Node& node, const std::set<onnx::Value>& names) {
    return std::any_of(node.inputs.begin(), node.inputs.end(),
                       [&](const onnx::Value& name) { return names.contains(name); });
}

std::set<onnx::Value> with_dependents(const onnx::ModelFile& model, std::set<onnx::Value> tensors) {
    for (const onnx::Node& node : model.nodes) {
        if (!has_op(node, {"Shape", "Size"}) && reads_any(node, tensors)) {
            tensors.insert(node.outputs.begin(), node.outputs.end());
            tensors.erase("");
        }
    }
    return tensors;
}

std::optional<onnx::Value> find_fork_before(const onnx::ModelFile& model, const onnx::Value& end) {
    const std::set<onnx::Value> computed = with_dependents(model, {model.inputs[0].name});
    std::set<onnx::Value> awaited{end};
    bool has_branched = false;
    for (auto node = model.nodes.rbegin(); node != model.nodes.rend(); ++node) {
        size_t made = 0;
        for (const onnx::Value& output : node->outputs) {
            made += awaited.erase(output);
        }
        for (const onnx::Value& input : node->inputs) {
            if (made > 0 && computed.contains(input)) {
                awaited.insert(input);
            }
        }
        if (has_branched && awaited.size() == 1) {
            return *awaited.begin();
        }
        has_branched = has_branched || awaited.size() > 1;
    }
    return std::nullopt;
}

}  // namespace dusknet
