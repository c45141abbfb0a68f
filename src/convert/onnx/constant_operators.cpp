// Exporters leave arithmetic on shapes and on weights in the graph. The input's size is settled
// here, so all of that is computed at once.

#include "convert/onnx/constant_operators.h"

#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "convert/onnx/axes.h"
#include "convert/onnx/probes.h"
#include "onnx/schema.h"

namespace dusknet {
namespace {

using onnx::Integers;

std::vector<float> values_along(const std::vector<TensorView::Run>& walk,
                                const HostTensor& tensor) {
    std::vector<float> values;
    for (const Index place : places_of(walk)) {
        values.push_back(tensor.values[place]);
    }
    return values;
}

HostTensor take_along(const HostTensor& tensor, Index axis, const Integers& positions) {
    HostTensor taken{tensor.lengths, {}, tensor.is_integer};
    taken.lengths[axis] = std::ssize(positions);
    check_growth(taken.lengths, tensor.values.size());
    const Index length = tensor.lengths[axis];
    const Index inner = dense_strides(tensor.lengths)[axis];
    for (Index outer = 0; outer < std::ssize(tensor.values); outer += length * inner) {
        for (const Index position : positions) {
            const auto first = tensor.values.begin() + outer + position * inner;
            taken.values.insert(taken.values.end(), first, first + inner);
        }
    }
    taken.values.resize(count_elements(taken.lengths));
    return taken;
}

HostTensor take_slice(const HostTensor& tensor, const AxisSlice& slice) {
    check_growth({slice.count}, tensor.values.size());
    Integers positions;
    for (Index i = 0; i < slice.count; ++i) {
        positions.push_back(slice.first + i * slice.step);
    }
    return take_along(tensor, slice.axis, positions);
}

GraphValues fold_identity(const Operands& operands) {
    return {operands.any(0)};
}

GraphValues fold_shape(const Operands& operands) {
    const Integers lengths = operands.lengths_with_batch(0);
    const Index rank = std::ssize(lengths);
    const auto place = [&](Index end) {
        return std::clamp<Index>(end < 0 ? end + rank : end, 0, rank);
    };
    const Index first = place(operands.node.integer("start", 0));
    const Index end = std::max(first, place(operands.node.integer("end", rank)));
    return {
        GraphValue::of({{end - first}, {lengths.begin() + first, lengths.begin() + end}, true})};
}

GraphValues fold_size(const Operands& operands) {
    const auto size = static_cast<float>(count_elements(operands.lengths_with_batch(0)));
    return {GraphValue::of({{}, {size}, true})};
}

GraphValues fold_cast(const Operands& operands) {
    HostTensor tensor = operands.constant(0);
    const Index type = operands.node.integer("to", 0);
    tensor.is_integer = !onnx::is_floating_type(type);
    for (float& value : tensor.values) {
        const float whole =
            type == onnx::boolean ? static_cast<float>(value != 0) : std::trunc(value);
        value = tensor.is_integer ? whole : value;
    }
    return {GraphValue::of(std::move(tensor))};
}

GraphValues fold_reshape(const Operands& operands) {
    HostTensor tensor = operands.constant(0);
    tensor.lengths = reshaped_lengths(operands);
    return {GraphValue::of(std::move(tensor))};
}

GraphValues fold_transpose(const Operands& operands) {
    return {GraphValue::of(transpose_constant(operands.constant(0), transposed_order(operands)))};
}

GraphValues fold_slice(const Operands& operands) {
    HostTensor tensor = operands.constant(0);
    for (const AxisSlice& slice : slices_of(operands)) {
        tensor = take_slice(tensor, slice);
    }
    return {GraphValue::of(std::move(tensor))};
}

GraphValues fold_split(const Operands& operands) {
    GraphValues parts;
    for (const AxisSlice& slice : splits_of(operands)) {
        parts.push_back(GraphValue::of(take_slice(operands.constant(0), slice)));
    }
    return parts;
}

GraphValues fold_gather(const Operands& operands) {
    const HostTensor& tensor = operands.constant(0);
    const Index axis = axis_of(operands, 0);
    Integers positions = operands.integers(1);
    for (Index& position : positions) {
        position = checked_axis(position, tensor.lengths[axis]);
    }
    HostTensor taken = take_along(tensor, axis, positions);
    const Integers& inserted = operands.constant(1).lengths;
    taken.lengths.insert(taken.lengths.erase(taken.lengths.begin() + axis), inserted.begin(),
                         inserted.end());
    return {GraphValue::of(std::move(taken))};
}

GraphValues fold_concat(const Operands& operands) {
    const Index axis = joined_axis(operands);
    HostTensor joined{operands.constant(0).lengths, {}, operands.constant(0).is_integer};
    size_t largest = 0;
    joined.lengths[axis] = 0;
    for (size_t i = 0; i < operands.inputs.size(); ++i) {
        joined.lengths[axis] += operands.constant(i).lengths[axis];
        largest = std::max(largest, operands.constant(i).values.size());
        check_growth(joined.lengths, largest);
    }
    const Index rows = count_elements({joined.lengths.begin(), joined.lengths.begin() + axis});
    for (Index row = 0; row < rows; ++row) {
        for (size_t i = 0; i < operands.inputs.size(); ++i) {
            const std::vector<float>& values = operands.constant(i).values;
            const Range part = share(std::ssize(values), row, rows);
            joined.values.insert(joined.values.end(), values.begin() + part.begin,
                                 values.begin() + part.end);
        }
    }
    return {GraphValue::of(std::move(joined))};
}

GraphValues fold_expand(const Operands& operands) {
    const HostTensor& tensor = operands.constant(0);
    const Integers lengths = broadcast_lengths(tensor.lengths, operands.integers(1));
    return {GraphValue::of({lengths, broadcast_values(tensor, lengths), tensor.is_integer})};
}

/// Its value, which is an attribute, comes as one more input.
GraphValues fold_constant_of_shape(const Operands& operands) {
    const HostTensor given = operands.has(1) ? operands.constant(1) : HostTensor{};
    const HostTensor value{{}, {given.values.empty() ? 0 : given.values[0]}, given.is_integer};
    const Integers lengths = operands.integers(0);
    return {GraphValue::of({lengths, broadcast_values(value, lengths), value.is_integer})};
}

/// A tensor comes as an input, like ConstantOfShape's.
GraphValues fold_constant(const Operands& operands) {
    for (const auto& [name, attribute] : operands.node.attributes) {
        if (name.starts_with("value_int") || name.starts_with("value_float")) {
            std::vector<float> values = attribute.numbers;
            values.insert(values.end(), attribute.integers.begin(), attribute.integers.end());
            const bool is_scalar = !name.ends_with('s') && values.size() == 1;
            return {GraphValue::of({is_scalar ? Integers{} : Integers{std::ssize(values)}, values,
                                    name.starts_with("value_int")})};
        }
    }
    return {operands.any(0)};
}

GraphValues fold_range(const Operands& operands) {
    const auto scalar = [&](size_t input) {
        return operands.constant(input).values.empty() ? NAN : operands.constant(input).values[0];
    };
    const double count = std::fmax(std::ceil((scalar(1) - scalar(0)) / scalar(2)), 0);
    HostTensor list{
        {static_cast<Index>(std::fmin(count, largest_count))}, {}, operands.constant(0).is_integer};
    check_growth(list.lengths, 0);
    for (Index i = 0; i < list.lengths[0]; ++i) {
        list.values.push_back(scalar(0) + static_cast<float>(i) * scalar(2));
    }
    return {GraphValue::of(std::move(list))};
}

/// The axis is kept, with a length of 1.
template <class Function>
HostTensor reduce_along(const HostTensor& tensor, Index axis, float start, Function function) {
    HostTensor results{tensor.lengths, {}, tensor.is_integer};
    results.lengths[axis] = 1;
    check_growth(results.lengths, tensor.values.size());
    results.values.resize(count_elements(results.lengths), start);
    const Index inner = dense_strides(tensor.lengths)[axis];
    for (Index i = 0; i < std::ssize(tensor.values); ++i) {
        float& result = results.values[i / (tensor.lengths[axis] * inner) * inner + i % inner];
        result = function(result, tensor.values[i]);
    }
    return results;
}

HostTensor sum_along(const HostTensor& tensor, Index axis) {
    return reduce_along(tensor, axis, 0, std::plus());
}

template <class Function>
HostTensor combined(HostTensor tensor, const HostTensor& other, Function function) {
    const std::vector<float> values = broadcast_values(other, tensor.lengths, tensor.values.size());
    std::transform(tensor.values.begin(), tensor.values.end(), values.begin(),
                   tensor.values.begin(), function);
    return tensor;
}

/// ReduceSum or ReduceProd.
GraphValues fold_reduction(const Operands& operands) {
    const Integers axes = reduced_axes(operands);
    HostTensor tensor = operands.constant(0);
    for (const Index axis : axes) {
        tensor = operands.node.op == "ReduceSum" ? sum_along(tensor, axis)
                                                 : reduce_along(tensor, axis, 1, std::multiplies());
    }
    tensor.lengths = reduced_lengths(operands, axes);
    return {GraphValue::of(std::move(tensor))};
}

GraphValues fold_softmax(const Operands& operands) {
    const auto [lengths, axis] = softmax_axes(operands);
    const HostTensor logits{lengths, operands.constant(0).values};
    const HostTensor greatest =
        reduce_along(logits, axis, -INFINITY, [](float a, float b) { return std::max(a, b); });
    const HostTensor powers =
        combined(logits, greatest, [](float logit, float most) { return std::exp(logit - most); });
    HostTensor shares = combined(powers, sum_along(powers, axis), std::divides());
    shares.lengths = operands.constant(0).lengths;
    return {GraphValue::of(std::move(shares))};
}

/// Only a weighted sum of the channels, as in the decoding of boxes. Layers compute any other.
GraphValues fold_convolution(const Operands& operands) {
    const HostTensor& x = operands.constant(0);
    const HostTensor& weights = operands.constant(1);
    if (x.rank() != 4 || weights.lengths != Integers{1, x.lengths[1], 1, 1} || operands.has(2) ||
        std::ranges::any_of(operands.node.attribute("pads").integers,
                            [](Index pad) { return pad != 0; }) ||
        std::ranges::any_of(operands.node.attribute("strides").integers,
                            [](Index step) { return step != 1; })) {
        return {};
    }
    return {GraphValue::of(sum_along(combined(x, weights, std::multiplies()), 1))};
}

}  // namespace

void check_growth(const Integers& lengths, size_t from) {
    constexpr Index always_allowed = 1 << 22;
    Integers loops = lengths;  // an empty tensor's other axes are still looped over
    std::replace(loops.begin(), loops.end(), 0, 1);
    if (count_elements(loops) > std::max(always_allowed, 4 * static_cast<Index>(from))) {
        fail("it would make a constant of {}, which is too large", describe_lengths(lengths));
    }
}

std::vector<float> broadcast_values(const HostTensor& tensor, const Integers& lengths,
                                    size_t peer_values) {
    check_growth(lengths, std::max(tensor.values.size(), peer_values));
    Integers own = tensor.lengths;
    own.insert(own.begin(), lengths.size() - own.size(), 1);
    const Integers strides = dense_strides(own);
    std::vector<TensorView::Run> walk;
    for (size_t axis = 0; axis < lengths.size(); ++axis) {
        walk.push_back({lengths[axis], own[axis] == 1 ? 0 : strides[axis]});
    }
    return values_along(walk, tensor);
}

HostTensor transpose_constant(const HostTensor& tensor, const Integers& order) {
    check_growth(tensor.lengths, tensor.values.size());
    const Integers strides = dense_strides(tensor.lengths);
    Integers lengths;
    std::vector<TensorView::Run> walk;
    for (const Index axis : order) {
        lengths.push_back(tensor.lengths[axis]);
        walk.push_back({tensor.lengths[axis], strides[axis]});
    }
    return {lengths, values_along(walk, tensor), tensor.is_integer};
}

const Operators& constant_operators() {
    static const Operators operators{{"Cast", fold_cast},
                                     {"CastLike", fold_identity},
                                     {"Concat", fold_concat},
                                     {"Constant", fold_constant},
                                     {"ConstantOfShape", fold_constant_of_shape},
                                     {"Conv", fold_convolution},
                                     {"Expand", fold_expand},
                                     {"Flatten", fold_reshape},
                                     {"Gather", fold_gather},
                                     {"Identity", fold_identity},
                                     {"Range", fold_range},
                                     {"ReduceProd", fold_reduction},
                                     {"ReduceSum", fold_reduction},
                                     {"Reshape", fold_reshape},
                                     {"Shape", fold_shape},
                                     {"Size", fold_size},
                                     {"Slice", fold_slice},
                                     {"Softmax", fold_softmax},
                                     {"Split", fold_split},
                                     {"Squeeze", fold_reshape},
                                     {"Transpose", fold_transpose},
                                     {"Unsqueeze", fold_reshape},
                                     {probe_op, make_probe}};
    return operators;
}

}  // namespace dusknet
