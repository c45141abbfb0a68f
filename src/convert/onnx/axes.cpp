#include "convert/onnx/axes.h"

#include <numeric>
#include <set>

#include "base/fail.h"

namespace dusknet {
namespace {

using onnx::Integers;

Integers lengths_for_reshape(const Operands& operands, const Integers& before) {
    Integers lengths = operands.integers(1);
    for (size_t i = 0; i < std::min(lengths.size(), before.size()); ++i) {
        const bool is_kept = lengths[i] == 0 && operands.node.integer("allowzero", 0) == 0;
        lengths[i] = is_kept ? before[i] : lengths[i];
    }
    if (const auto open = std::find(lengths.begin(), lengths.end(), -1); open != lengths.end()) {
        *open = 1;
        *open = count_elements(before) / std::max<Index>(count_elements(lengths), 1);
    }
    return lengths;
}

Integers lengths_for_flatten(const Operands& operands, const Integers& before) {
    const Index axis = operands.node.integer("axis", 1);
    const auto middle = axis == std::ssize(before)
                            ? before.end()
                            : before.begin() + checked_axis(axis, std::ssize(before));
    return {count_elements({before.begin(), middle}), count_elements({middle, before.end()})};
}

std::set<Index> checked_axes(const Integers& axes, Index rank) {
    std::set<Index> checked;
    for (const Index axis : axes) {
        checked.insert(checked_axis(axis, rank));
    }
    return checked;
}

Integers lengths_for_squeeze(const Operands& operands, const Integers& before) {
    const std::set<Index> axes = checked_axes(operands.integers(1, "axes"), std::ssize(before));
    Integers lengths;
    for (Index axis = 0; axis < std::ssize(before); ++axis) {
        if (axes.empty() ? before[axis] != 1 : !axes.contains(axis)) {
            lengths.push_back(before[axis]);
        }
    }
    return lengths;
}

Integers lengths_for_unsqueeze(const Operands& operands, Integers lengths) {
    const Integers axes = operands.integers(1, "axes");
    for (const Index axis : checked_axes(axes, std::ssize(lengths) + std::ssize(axes))) {
        lengths.insert(lengths.begin() + std::min<Index>(axis, std::ssize(lengths)), 1);
    }
    return lengths;
}

AxisSlice slice_of_axis(Index axis, Index length, Range ends, Index step) {
    const Index lowest = step > 0 ? 0 : -1;
    const auto place = [&](Index end) {
        return std::clamp(end < 0 ? end + length : end, lowest, length + lowest);
    };
    const Index distance = (place(ends.end) - place(ends.begin)) * (step > 0 ? 1 : -1);
    return {axis, place(ends.begin), divide_up(std::max<Index>(distance, 0), std::abs(step)), step};
}

}  // namespace

Index checked_axis(Index axis, Index rank) {
    if (axis < -rank || axis >= rank) {
        fail("it names axis {} of a tensor that has {}", axis, rank);
    }
    return axis < 0 ? axis + rank : axis;
}

Index axis_of(const Operands& operands, Index fallback) {
    return checked_axis(operands.node.integer("axis", fallback), operands.any(0).rank());
}

std::pair<Integers, Index> softmax_axes(const Operands& operands) {
    const bool joins_axes = operands.operator_set < 13;  // all from its axis on
    const Index axis = axis_of(operands, joins_axes ? 1 : -1);
    Integers lengths = operands.any(0).lengths();
    if (joins_axes) {
        lengths[axis] = count_elements({lengths.begin() + axis, lengths.end()});
        lengths.resize(axis + 1);
    }
    return {lengths, axis};
}

Integers reduced_axes(const Operands& operands) {
    const Index rank = operands.any(0).rank();
    const std::set<Index> axes = checked_axes(operands.integers(1, "axes"), rank);
    return axes.empty() && operands.node.integer("noop_with_empty_axes", 0) == 0
               ? plain_order(rank)
               : Integers(axes.begin(), axes.end());
}

Integers reduced_lengths(const Operands& operands, const Integers& axes) {
    Integers lengths;
    for (Index axis = 0; const Index length : operands.any(0).lengths()) {
        if (!std::ranges::binary_search(axes, axis++)) {
            lengths.push_back(length);
        } else if (operands.node.integer("keepdims", 1) != 0) {
            lengths.push_back(1);
        }
    }
    return lengths;
}

Integers reshaped_lengths(const Operands& operands) {
    const Integers before = operands.lengths_with_batch(0);
    const std::string& op = operands.node.op;
    Integers lengths;
    if (op == "Reshape" || op == "Flatten") {
        lengths = (op == "Reshape" ? lengths_for_reshape : lengths_for_flatten)(operands, before);
    } else {
        lengths = op == "Squeeze" ? lengths_for_squeeze(operands, before)
                                  : lengths_for_unsqueeze(operands, before);
    }
    if (count_elements(lengths) != count_elements(before)) {
        throw WrongSize(
            fmt::format("it cannot make {} from {}; the graph may be for an input of another size",
                        describe_lengths(lengths), describe_lengths(before)));
    }
    return lengths;
}

Integers transposed_order(const Operands& operands) {
    Integers reversed(operands.any(0).lengths().size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    const Integers& order = operands.node.attribute("perm").integers;
    if (!order.empty() &&
        !std::is_permutation(reversed.begin(), reversed.end(), order.begin(), order.end())) {
        fail("its perm does not list each axis once");
    }
    return order.empty() ? reversed : order;
}

std::vector<AxisSlice> slices_of(const Operands& operands) {
    const Integers lengths = operands.lengths_with_batch(0);
    const Integers starts = operands.integers(1, "starts");
    const Integers ends = operands.integers(2, "ends");
    const Integers axes = operands.integers(3, "axes");
    const Integers steps = operands.integers(4);
    std::vector<AxisSlice> slices;
    std::set<Index> seen;
    for (size_t i = 0; i < starts.size(); ++i) {
        const Index axis =
            checked_axis(i < axes.size() ? axes[i] : static_cast<Index>(i), std::ssize(lengths));
        const Index step = i < steps.size() ? steps[i] : 1;
        if (i >= ends.size() || step == 0 || !seen.insert(axis).second) {
            fail("it lacks an end, repeats an axis or has a step of 0");
        }
        const AxisSlice slice = slice_of_axis(axis, lengths[axis], {starts[i], ends[i]}, step);
        if (slice.count != lengths[axis] || step != 1) {
            slices.push_back(slice);
        }
    }
    return slices;
}

std::vector<AxisSlice> splits_of(const Operands& operands) {
    const Integers lengths = operands.lengths_with_batch(0);
    const Index axis = axis_of(operands, 0);
    const Integers given = operands.integers(1, "split");
    const Index parts = std::ssize(operands.node.outputs);
    std::vector<AxisSlice> slices;
    for (Index i = 0, first = 0; i < parts; ++i) {
        const Index left = lengths[axis] - first;
        const Index count =
            i < std::ssize(given) ? given[i] : std::min(divide_up(lengths[axis], parts), left);
        if (count < 0 || count > left) {
            fail("its parts do not fit the {} of its axis", lengths[axis]);
        }
        slices.push_back({axis, first, count});
        first += count;
    }
    return slices;
}

Index joined_axis(const Operands& operands) {
    const Integers first = operands.lengths_with_batch(0);
    const Index axis = axis_of(operands, 0);
    for (size_t i = 1; i < operands.inputs.size(); ++i) {
        const Integers lengths = operands.lengths_with_batch(i);
        Integers alike = first;
        alike[axis] = axis < std::ssize(lengths) ? lengths[axis] : 0;
        if (lengths != alike) {
            fail("it cannot join {} and {}", describe_lengths(first), describe_lengths(lengths));
        }
    }
    return axis;
}

}  // namespace dusknet
