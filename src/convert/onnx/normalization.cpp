#include "convert/onnx/normalization.h"

#include "base/fail.h"
#include "convert/onnx/arrangement.h"
#include "convert/onnx/axes.h"

namespace dusknet {
namespace {

using onnx::Integers;

float epsilon_of(const Operands& operands) {
    return operands.node.number("epsilon", 1e-5F);
}

/// Its scales are 1 and its biases 0, until those that follow are merged into it.
GraphValue normalize_along(const Operands& operands, const GraphValue& x, Index axis, float epsilon,
                           bool centres) {
    if (axis == 0) {
        require_single_sample(operands.batch);
    }
    const Index channels = x.lengths()[axis];
    const Integers order = moved_last(natural_order(x), axis);
    const Index layer = layer_with_channels(operands.draft, x, order, channels);
    const Index normal = operands.draft.layer_norm(layer, std::vector(channels, 1.0F), {}, epsilon);
    if (!centres) {
        operands.draft.layers[normal].keys.emplace_back("rms=1");
    }
    return laid_out(normal, x.lengths(), order);
}

/// The first input, with all axes from the node's own on as one.
GraphValue with_last_axes_joined(const Operands& operands) {
    Integers lengths = operands.any(0).lengths();
    const Index axis = axis_of(operands, -1);
    lengths[axis] = count_elements({lengths.begin() + axis, lengths.end()});
    lengths.resize(axis + 1);
    return reshaped(operands.any(0), lengths);
}

GraphValue mean_along(const Operands& operands, const GraphValue& x, const Integers& axes) {
    return operands.apply("ReduceMean", {x}, {{"axes", axes}});
}

GraphValue divided_by_root_mean_square(const Operands& operands, const GraphValue& x,
                                       const Integers& axes) {
    const GraphValue mean = mean_along(operands, operands.apply("Mul", {x, x}), axes);
    const GraphValue raised = operands.apply("Add", {mean, GraphValue::of(epsilon_of(operands))});
    return operands.apply("Div", {x, operands.apply("Sqrt", {raised})});
}

/// The input of a ReduceMean that keeps its one axis, and that axis.
std::optional<std::pair<Operands, Index>> mean_maker(const Operands& operands, size_t input) {
    const std::optional<Operands> mean = operands.maker(input, {"ReduceMean"});
    if (!mean || mean->node.integer("keepdims", 1) == 0 || reduced_axes(*mean).size() != 1) {
        return std::nullopt;
    }
    return std::pair{*mean, reduced_axes(*mean)[0]};
}

/// If an input is x less its mean along the axis: x.
std::optional<GraphValue> before_centring(const Operands& operands, size_t input, Index axis) {
    const std::optional<Operands> difference = operands.maker(input, {"Sub"});
    const auto mean = difference ? mean_maker(*difference, 1) : std::nullopt;
    if (!difference || !mean || mean->second != axis ||
        !mean->first.any(0).is_same_as(difference->any(0))) {
        return std::nullopt;
    }
    return difference->any(0);
}

/// The Sqrt that a Div divides by, or that a Mul does by way of its reciprocal.
std::optional<Operands> divisor_root(const Operands& operands) {
    if (operands.node.op == "Div") {
        return operands.maker(1, {"Sqrt"});
    }
    if (const std::optional<Operands> reciprocal = operands.maker(1, {"Reciprocal"})) {
        return reciprocal->maker(0, {"Sqrt"});
    }
    const std::optional<Operands> quotient = operands.maker(1, {"Div"});
    return quotient && quotient->any(0).uniform_value() == 1 ? quotient->maker(1, {"Sqrt"})
                                                             : std::nullopt;
}

bool squares(const Operands& operands) {
    return operands.node.op == "Pow" ? operands.any(1).uniform_value() == 2
                                     : operands.any(0).is_same_as(operands.any(1));
}

}  // namespace

GraphValues import_batch_normalization(const Operands& operands) {
    if (operands.node.integer("training_mode", 0) != 0) {
        fail("it is in training mode; export the model for inference");
    }
    const GraphValue& x = operands.any(0);
    const Index channels = x.lengths()[checked_axis(1, x.rank())];
    const Integers order = moved_last(natural_order(x), 1);
    const DraftNormalization values{operands.constant(1).values, operands.constant(3).values,
                                    operands.constant(4).values, epsilon_of(operands)};
    const Index layer = layer_with_channels(operands.draft, x, order, channels);
    return {laid_out(operands.draft.normalization(layer, values, operands.constant(2).values),
                     x.lengths(), order)};
}

GraphValues import_layer_normalization(const Operands& operands) {
    const GraphValue rows = with_last_axes_joined(operands);
    const GraphValue normal = normalize_along(operands, rows, rows.rank() - 1, epsilon_of(operands),
                                              operands.node.op != "RMSNormalization");
    const GraphValue scaled =
        operands.apply("Mul", {reshaped(normal, operands.any(0).lengths()), operands.any(1)});
    return {operands.has(2) ? operands.apply("Add", {scaled, operands.any(2)}) : scaled};
}

GraphValues import_group_normalization(const Operands& operands) {
    const GraphValue& x = operands.any(0);
    const Index channels = x.lengths()[checked_axis(1, x.rank())];
    const Index groups = operands.node.integer("num_groups", channels);
    if (groups < 1 || channels % groups != 0) {
        fail("it cannot make {} groups of {} channels", groups, channels);
    }
    const Index pixels = count_elements({x.lengths().begin() + 2, x.lengths().end()});
    GraphValue y = reshaped(x, {x.lengths()[0], groups, channels / groups, pixels});
    y = operands.apply("Sub", {y, mean_along(operands, y, {2, 3})});
    y = divided_by_root_mean_square(operands, y, {2, 3});
    // Before set 21, GroupNormalization has a scale and a bias for each group.
    const Index count = count_elements(operands.any(1).lengths()) == groups ? groups : channels;
    y = reshaped(y, {x.lengths()[0], count, channels / count * pixels});
    y = operands.apply("Mul", {y, reshaped(operands.any(1), {count, 1})});
    y = operands.apply("Add", {y, reshaped(operands.any(2), {count, 1})});
    return {reshaped(y, x.lengths())};
}

std::optional<GraphValue> as_layer_normalization(const Operands& operands) {
    const std::optional<Operands> root = divisor_root(operands);
    const std::optional<Operands> sum = root ? root->maker(0, {"Add"}) : std::nullopt;
    const auto variance = sum ? mean_maker(*sum, 0) : std::nullopt;
    if (!sum || !variance) {
        return std::nullopt;
    }
    const Index axis = variance->second;
    const std::optional<float> epsilon = sum->any(1).uniform_value();
    const std::optional<Operands> square = variance->first.maker(0, {"Pow", "Mul"});
    if (!epsilon || !square || !squares(*square) ||
        operands.any(1).rank() != operands.any(0).rank() ||
        operands.any(1).lengths() != reduced_lengths(variance->first, {axis})) {
        return std::nullopt;
    }
    const std::optional<GraphValue> x = before_centring(operands, 0, axis);
    const std::optional<GraphValue> again = before_centring(*square, 0, axis);
    if (x && again && x->is_same_as(*again)) {
        return normalize_along(operands, *x, axis, *epsilon, true);
    }
    if (operands.any(0).is_same_as(square->any(0))) {
        return normalize_along(operands, operands.any(0), axis, *epsilon, false);
    }
    return std::nullopt;
}

}  // namespace dusknet
