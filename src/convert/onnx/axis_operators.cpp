// The operators that combine the values along some axes.

#include "base/fail.h"
#include "base/text.h"
#include "convert/onnx/arrangement.h"
#include "convert/onnx/axes.h"
#include "convert/onnx/normalization.h"

namespace dusknet {
namespace {

using onnx::Integers;

/// Whether the axes are all but the batch and a layer's channels.
bool are_pixels(const Draft& draft, const GraphValue& x, const Integers& axes) {
    Index kept = 1;
    while (std::ranges::binary_search(axes, kept)) {
        ++kept;
    }
    return !x.constant && !axes.empty() && axes[0] > 0 && x.lengths()[0] == 1 &&
           std::ssize(axes) == x.rank() - 2 &&
           x.view.has_channels_at(kept, draft.shape_of(x.layer));
}

/// ReduceMax, ReduceMean, ReduceMin or ReduceSum.
GraphValues import_reduction(const Operands& operands) {
    Draft& draft = operands.draft;
    GraphValue x = operands.any(0);
    const std::string op = lower_case(operands.node.op.substr(std::size("Reduce") - 1));
    const Integers axes = reduced_axes(operands);
    const Integers lengths = reduced_lengths(operands, axes);
    if (are_pixels(draft, x, axes) && (op == "max" || op == "mean")) {
        const Index layer =
            op == "max" ? draft.global_max_pool(x.layer) : draft.global_average_pool(x.layer);
        x = laid_out(layer, lengths, plain_order(std::ssize(lengths)));
    } else {
        for (const Index axis : axes) {
            AlongAxis along(operands, x, axis);
            if (along.length() > 1) {
                const Index own_axis = along.isolate(draft);
                x = along.result(add_reduce(draft, op, along.layer, own_axis), 1);
            }
        }
    }
    x.holds_integers = operands.any(0).is_integer() && op != "mean";
    return {reshaped(x, lengths)};
}

GraphValues import_global_pool(const Operands& operands) {
    Integers axes = plain_order(operands.any(0).rank());
    std::erase_if(axes, [](Index axis) { return axis < 2; });
    return {operands.apply(operands.node.op == "GlobalMaxPool" ? "ReduceMax" : "ReduceMean",
                           {operands.any(0)}, {{"axes", axes}, {"noop_with_empty_axes", {1}}})};
}

GraphValues import_softmax(const Operands& operands) {
    Draft& draft = operands.draft;
    const GraphValue& x = operands.any(0);
    const auto [lengths, axis] = softmax_axes(operands);
    if (lengths[axis] == count_elements(lengths) && (axis > 0 || operands.batch == 1)) {
        return {{.layer = draft.softmax(x.layer), .view = x.view}};
    }
    AlongAxis along(operands, reshaped(x, lengths), axis);
    const Index own_axis = along.isolate(draft);
    const Index layer = add_softmax(draft, along.layer, own_axis);
    return {reshaped(along.result(layer, along.length()), x.lengths())};
}

/// The values and their indices.
GraphValues take_top(const Operands& operands, const GraphValue& x, Index axis, Index k,
                     bool takes_smallest) {
    AlongAxis along(operands, x, axis);
    const Index own_axis = along.isolate(operands.draft);
    std::vector<std::string> keys;
    if (takes_smallest) {
        keys.emplace_back("smallest=1");
    }
    GraphValue indices = along.result(add_topk(operands.draft, along.layer, own_axis, k, keys), k);
    keys.emplace_back("output=values");
    GraphValue values = along.result(add_topk(operands.draft, along.layer, own_axis, k, keys), k);
    indices.holds_integers = true;
    values.holds_integers = x.is_integer();
    return {values, indices};
}

GraphValues import_top_k(const Operands& operands) {
    const Integers k = operands.integers(1, "k");
    return take_top(operands, operands.any(0), axis_of(operands, -1), k.empty() ? 0 : k[0],
                    operands.node.integer("largest", 1) == 0);
}

/// ArgMax or ArgMin.
GraphValues import_arg_max(const Operands& operands) {
    if (operands.node.integer("select_last_index", 0) != 0) {
        fail("select_last_index is not supported");
    }
    const Index axis = axis_of(operands, 0);
    const GraphValues top =
        take_top(operands, operands.any(0), axis, 1, operands.node.op == "ArgMin");
    return {reshaped(top[1], reduced_lengths(operands, {axis}))};
}

}  // namespace

const Operators& axis_operators() {
    static const Operators operators{{"ArgMax", import_arg_max},
                                     {"ArgMin", import_arg_max},
                                     {"BatchNormalization", import_batch_normalization},
                                     {"GlobalAveragePool", import_global_pool},
                                     {"GlobalMaxPool", import_global_pool},
                                     {"GroupNormalization", import_group_normalization},
                                     {"InstanceNormalization", import_group_normalization},
                                     {"LayerNormalization", import_layer_normalization},
                                     {"ReduceMax", import_reduction},
                                     {"ReduceMean", import_reduction},
                                     {"ReduceMin", import_reduction},
                                     {"ReduceSum", import_reduction},
                                     {"RMSNormalization", import_layer_normalization},
                                     {"Softmax", import_softmax},
                                     {"TopK", import_top_k}};
    return operators;
}

}  // namespace dusknet
