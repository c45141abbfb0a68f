#include <set>

#include "base/fail.h"
#include "base/random.h"
#include "convert/onnx/detector_head.h"

namespace dusknet {
namespace {

bool has_op(const onnx::Node& node, Keys ops) {
    return std::find(ops.begin(), ops.end(), node.op) != ops.end();
}

bool reads_any(const onnx::Node& node, const std::set<onnx::Value>& names) {
    return std::any_of(node.inputs.begin(), node.inputs.end(),
                       [&](const onnx::Value& name) { return names.contains(name); });
}

/// The outputs of the convolutions that no other reads. One that follows a softmax is no layer: it
/// takes the mean of a box's distribution.
std::set<onnx::Value> find_last_convolutions(const std::vector<onnx::Node>& nodes) {
    std::set<onnx::Value> shares;
    for (const onnx::Node& node : nodes) {
        if (node.op == "Softmax" ||
            (has_op(node, {"Reshape", "Transpose"}) && reads_any(node, shares))) {
            shares.insert(node.outputs.begin(), node.outputs.end());
        }
    }
    std::set<onnx::Value> last;
    std::set<onnx::Value> convolved;  // at once or later
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
        const bool is_layer = node->op == "Conv" && !reads_any(*node, shares);
        const bool is_convolved =
            std::any_of(node->outputs.begin(), node->outputs.end(),
                        [&](const onnx::Value& name) { return convolved.contains(name); });
        if (is_layer && !is_convolved) {
            last.insert(node->outputs.begin(), node->outputs.end());
        }
        if (is_layer || is_convolved) {
            convolved.insert(node->inputs.begin(), node->inputs.end());
        }
    }
    return last;
}

/// A classifier pools or multiplies after its convolutions. A detector lines its cells up.
bool may_decode_boxes(const onnx::ModelFile& model, std::set<onnx::Value> tail) {
    bool rearranges = model.outputs.size() > 1 && tail.size() > 1;
    for (const onnx::Node& node : model.nodes) {
        if (!reads_any(node, tail)) {
            continue;
        }
        if (has_op(node, {"Gemm", "MatMul", "ReduceMean"}) || node.op.ends_with("Pool")) {
            return false;
        }
        rearranges = rearranges || has_op(node, {"Reshape", "Flatten"});
        tail.insert(node.outputs.begin(), node.outputs.end());
    }
    return rearranges;
}

}  // namespace

GraphValues make_probe(const Operands& operands) {
    constexpr Index most_values = Index{1} << 24;
    const Random random = Random{}.stream(operands.image(0));
    HostTensor probe{operands.tensor(0).lengths(), {}};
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

bool insert_probes(onnx::ModelFile& model) {
    const std::set<onnx::Value> last = find_last_convolutions(model.nodes);
    if (model.outputs.empty() || !may_decode_boxes(model, last)) {
        return false;
    }
    model.outputs.resize(1);
    std::vector<onnx::Node> nodes;
    for (const onnx::Node& node : model.nodes) {
        nodes.push_back(node);
        if (node.op == "Conv" && !node.outputs.empty() && last.contains(node.outputs[0])) {
            const onnx::Value probe = node.outputs[0];
            const onnx::Value convolved = nodes.back().outputs[0] = probe + " before its probe";
            nodes.push_back({std::string(probe_op), node.name, {convolved}, {probe}, {}});
            model.outputs.insert(model.outputs.end(), {convolved, probe});
        }
    }
    model.nodes = std::move(nodes);
    return true;
}

}  // namespace dusknet
