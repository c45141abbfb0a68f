// Where the probes go in a detector that has grids.

#include "convert/onnx/probed_levels.h"

namespace dusknet {
namespace {

/// The outputs of the convolutions that no other reads. One that follows a softmax is no layer: it
/// takes the mean of a box's distribution.
std::set<onnx::Value> find_last_convolutions(const std::vector<onnx::Node>& nodes) {
    std::set<onnx::Value> shares;
    for (const onnx::Node& node : nodes) {
        if (node.op == "Softmax" ||
            (has_op(node, {"Reshape", "Transpose", "QuantizeLinear", "DequantizeLinear"}) &&
             reads_any(node, shares))) {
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
        rearranges = rearranges || has_op(node, {"Reshape", "Flatten", "Concat"});
        tail.insert(node.outputs.begin(), node.outputs.end());
    }
    return rearranges;
}

/// A second output is taken for the prototypes of masks if it alone comes from one of the last
/// convolutions. That one is then no longer among them.
std::optional<onnx::Value> take_prototypes(const onnx::ModelFile& model,
                                           std::set<onnx::Value>& last) {
    if (model.outputs.size() != 2 || last.size() < 4) {
        return std::nullopt;
    }
    const auto found = std::ranges::find_if(last, [&](const onnx::Value& convolution) {
        const std::set<onnx::Value> made = with_dependents(model, {convolution});
        return made.contains(model.outputs[1]) && !made.contains(model.outputs[0]);
    });
    if (found == last.end()) {
        return std::nullopt;
    }
    last.erase(found);
    return model.outputs[1];
}

}  // namespace

bool insert_grid_probes(onnx::ModelFile& model) {
    std::set<onnx::Value> last = find_last_convolutions(model.nodes);
    const std::optional<onnx::Value> prototypes = take_prototypes(model, last);
    if (model.inputs.size() != 1 || !may_decode_boxes(model, last)) {
        return false;
    }
    // NanoDet has two outputs for each level. Others repeat what their first output has.
    if (model.outputs.size() != 2 * last.size()) {
        model.outputs.resize(1);
    }
    const std::set<onnx::Value> tail = with_dependents(model, last);
    for (onnx::Node& node : model.nodes) {  // our heads decode in floats
        if (has_op(node, {"QuantizeLinear", "DequantizeLinear"}) && reads_any(node, tail)) {
            node.op = "Identity";
            node.inputs.resize(1);
        }
    }
    // Our own suppression takes the place of the graph's picking of the best boxes.
    const auto picks = std::ranges::find_if(model.nodes, [&](const onnx::Node& node) {
        return has_op(node, {"TopK", "NonMaxSuppression"}) && reads_any(node, tail);
    });
    if (picks != model.nodes.end()) {
        const std::set<onnx::Value> picked =
            with_dependents(model, {picks->outputs.begin(), picks->outputs.end()});
        while (!model.outputs[0].empty() && picked.contains(model.outputs[0])) {
            model.outputs = {find_fork_before(model, model.outputs[0]).value_or("")};
        }
    }
    insert_probes(model, last);
    if (prototypes) {
        model.outputs.push_back(*prototypes);
    }
    return true;
}

}  // namespace dusknet
