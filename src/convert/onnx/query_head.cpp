// The end of RT-DETR, D-FINE and DEIM as their authors export them. It takes the photo's size as a
// second input, scales each query's corners by that, and picks the best of all queries' classes.

#include <fmt/format.h>

#include "convert/draft/general_layers.h"
#include "convert/onnx/arrangement.h"
#include "convert/onnx/probes.h"

namespace dusknet {
namespace {

const onnx::Node* find_maker(const onnx::ModelFile& model, const onnx::Node* reader, Keys ops) {
    const auto makes_input = [&](const onnx::Node& node) {
        return has_op(node, ops) && !node.inputs.empty() && !node.outputs.empty() &&
               node.outputs[0] == reader->inputs[0];
    };
    const auto found =
        reader == nullptr ? model.nodes.end() : std::ranges::find_if(model.nodes, makes_input);
    return found == model.nodes.end() ? nullptr : &*found;
}

/// The tensor that is multiplied by the second input.
std::optional<onnx::Value> find_corners(const onnx::ModelFile& model) {
    const std::set<onnx::Value> sizes = with_dependents(model, {model.inputs[1].name});
    for (const onnx::Node& node : model.nodes) {
        if (node.op == "Mul" && node.inputs.size() == 2 && reads_any(node, sizes)) {
            return node.inputs[sizes.contains(node.inputs[0]) ? 1 : 0];
        }
    }
    return std::nullopt;
}

/// The outputs become the logits, how many are kept, the corners, and the boxes with their probe.
bool prepare_queries(onnx::ModelFile& model) {
    const auto picks = std::find_if(
        model.nodes.rbegin(), model.nodes.rend(),
        [](const onnx::Node& node) { return node.op == "TopK" && node.inputs.size() == 2; });
    if (model.inputs.size() != 2 || picks == model.nodes.rend()) {
        return false;
    }
    const onnx::Node* sigmoid =
        find_maker(model, find_maker(model, &*picks, {"Flatten", "Reshape"}), {"Sigmoid"});
    const std::optional<onnx::Value> corners = find_corners(model);
    const std::optional<onnx::Value> boxes =
        corners ? find_fork_before(model, *corners) : std::nullopt;
    if (sigmoid == nullptr || !corners || !boxes ||
        reads_any(*sigmoid, with_dependents(model, {*boxes}))) {
        return false;
    }
    model.outputs = {sigmoid->inputs[0], picks->inputs[1], *corners};
    model.inputs.pop_back();
    insert_probes(model, {*boxes});
    return true;
}

bool are_corners_of(const HostTensor& corners, const HostTensor& boxes) {
    if (corners.lengths != boxes.lengths || boxes.rank() != 3 || boxes.lengths[2] != 4) {
        return false;
    }
    for (size_t i = 0; i < boxes.values.size(); ++i) {
        const size_t centre = i / 4 * 4 + i % 2;
        const float half = boxes.values[centre + 2] / 2;
        if (!agrees_with_probe(corners.values[i],
                               boxes.values[centre] + (i == centre ? -half : half))) {
            return false;
        }
    }
    return true;
}

bool draft_queries(const GraphValues& outputs, SourceModel& source) {
    if (outputs.size() != 5 || !outputs[2].constant || !outputs[4].constant ||
        !are_corners_of(*outputs[2].constant, *outputs[4].constant)) {
        return false;
    }
    const GraphValue& logits = outputs[0];
    const GraphValue& boxes = outputs[3];
    const std::optional<float> top = outputs[1].uniform_value();
    if (!top || logits.rank() != 3 || logits.lengths()[0] != 1 ||
        logits.lengths()[1] != boxes.lengths()[1]) {
        return false;
    }
    Draft& draft = source.draft;
    const Index box_layer = layer_with_axes(draft, boxes, plain_order(3));
    const Index score_layer = layer_with_axes(draft, logits, plain_order(3));
    draft.outputs = {
        add_detr(draft, {box_layer}, {score_layer}, false, {fmt::format("top={}", *top)})};
    source.preprocessing = {{"resize", {"stretch", ""}}, {"antialias", {"1", ""}}};
    return true;
}

}  // namespace

const HeadKind query_heads{prepare_queries, draft_queries};

}  // namespace dusknet
