#include "convert/onnx/arrangement.h"

#include "base/fail.h"
#include "convert/onnx/constant_operators.h"

namespace dusknet {
namespace {

using onnx::Integers;

/// A layer that holds x in its own order. A walk's loops are the axes of a transposition.
Index layer_in_plain_order(Draft& draft, const GraphValue& x) {
    const std::vector<TensorView::Run>& walk = x.view.walk;
    if (walk.size() <= 1) {
        return x.layer;
    }
    Dims dims(walk.size());
    Integers order;
    for (const TensorView::Run& run : walk) {
        order.push_back(std::ranges::count_if(
            walk, [&](const TensorView::Run& other) { return other.stride > run.stride; }));
        dims[order.back()] = run.length;
    }
    return add_transpose(draft, add_reshape(draft, x.layer, dims), order);
}

Integers order_for_axis(const Draft& draft, const GraphValue& x, Index axis) {
    return !x.constant && x.view.has_channels_at(axis, draft.shape_of(x.layer))
               ? moved_last(plain_order(x.rank()), axis)
               : natural_order(x);
}

}  // namespace

GraphValue laid_out(Index layer, Integers lengths, const Integers& order) {
    return {.layer = layer, .view = TensorView::in_order(std::move(lengths), order)};
}

GraphValue as_image(const Draft& draft, Index layer) {
    const auto [channels, height, width] = draft.shape_of(layer);
    return laid_out(layer, {1, channels, height, width}, {0, 2, 3, 1});
}

GraphValue reshaped(GraphValue x, Integers lengths) {
    if (count_elements(lengths) != count_elements(x.lengths())) {
        fail("it cannot make {} from {}", describe_lengths(lengths), describe_lengths(x.lengths()));
    }
    if (x.constant) {
        return GraphValue::of({std::move(lengths), x.constant->values, x.is_integer()});
    }
    x.view.lengths = std::move(lengths);
    return x;
}

GraphValue with_rank(const GraphValue& x, Index rank) {
    return rank <= x.rank() ? x : reshaped(x, with_rank(x.lengths(), rank));
}

GraphValue transposed(Draft& draft, const GraphValue& x, const Integers& order) {
    if (x.constant) {
        return GraphValue::of(transpose_constant(*x.constant, order));
    }
    GraphValue result = x;
    if (const std::optional<TensorView> view = x.view.transposed(order)) {
        result.view = *view;
        return result;
    }
    result.layer = layer_in_plain_order(draft, x);
    result.view = TensorView::in_order(x.lengths(), plain_order(x.rank()));
    result.curves.clear();
    return transposed(draft, result, order);
}

GraphValue transposed_matrices(Draft& draft, const GraphValue& x) {
    if (x.rank() < 2) {
        fail("it needs a matrix, but has {}", describe_lengths(x.lengths()));
    }
    return transposed(draft, x, with_last_two_swapped(x.rank()));
}

Integers natural_order(const GraphValue& x) {
    return x.constant ? plain_order(x.rank()) : x.view.memory_order();
}

Index layer_in_order(Draft& draft, const GraphValue& x, const Integers& order) {
    const GraphValue turned = transposed(draft, x, order);
    return turned.constant ? add_constant(draft, *turned.constant)
                           : layer_in_plain_order(draft, turned);
}

Index layer_with_axes(Draft& draft, const GraphValue& x, const Integers& order) {
    return add_reshape(draft, layer_in_order(draft, x, order), permuted(x.lengths(), order));
}

Index layer_with_channels(Draft& draft, const GraphValue& x, const Integers& order, Index count) {
    const Index layer = layer_in_order(draft, x, order);
    const Shape shape = draft.shape_of(layer);
    return shape.channels == count ? layer
                                   : add_reshape(draft, layer, {shape.size() / count, count});
}

Index image_layer(const Operands& operands, size_t input) {
    const GraphValue& x = operands.any(input);
    const Integers& lengths = x.lengths();
    if (x.rank() != 4 || lengths[0] != 1) {
        fail("it is supported only for one 2-D image of each sample, but its input is {}",
             describe_lengths(lengths));
    }
    const Shape shape{lengths[1], lengths[2], lengths[3]};
    const Index layer = layer_in_order(operands.draft, x, {0, 2, 3, 1});
    return operands.draft.shape_of(layer) == shape
               ? layer
               : add_reshape(operands.draft, layer, {shape.height, shape.width, shape.channels});
}

AlongAxis::AlongAxis(const Operands& operands, const GraphValue& x, Index axis)
    : AlongAxis(operands, x, axis, order_for_axis(operands.draft, x, axis)) {}

AlongAxis::AlongAxis(const Operands& operands, const GraphValue& x, Index axis, Integers order)
    : source_axis(axis),
      lengths(x.lengths()),
      order(std::move(order)),
      layer(layer_in_order(operands.draft, x, this->order)) {
    if (axis == 0) {
        require_single_sample(operands.batch);
    }
    for (Index* product = &outer; const Index next : this->order) {
        *product *= next == axis ? 1 : lengths[next];
        product = next == axis ? &inner : product;
    }
}

std::optional<Index> AlongAxis::axis_that_it_begins(const Draft& draft) const {
    const Dims dims = draft.dims_of(layer);
    for (Index axis = -1, from_here = 1; axis >= -std::ssize(dims); --axis) {
        from_here *= dims.end()[axis];
        if (from_here == length() * inner && dims.end()[axis] % length() == 0) {
            return axis;
        }
    }
    return std::nullopt;
}

std::optional<Index> AlongAxis::axis_that_it_ends(const Draft& draft) const {
    const Dims dims = draft.dims_of(layer);
    for (Index axis = -1, after = 1; axis >= -std::ssize(dims); after *= dims.end()[axis--]) {
        if (after == inner && dims.end()[axis] % length() == 0) {
            return axis;
        }
    }
    return std::nullopt;
}

Index AlongAxis::isolate(Draft& draft) {
    if (const auto axis = axis_that_it_ends(draft);
        axis && draft.dims_of(layer).end()[*axis] == length()) {
        return *axis;
    }
    layer = add_reshape(draft, layer,
                        inner == 1 ? Dims{outer, length()} : Dims{outer, length(), inner});
    return inner == 1 ? -1 : -2;
}

GraphValue AlongAxis::result(Index changed, Index new_length) const {
    Integers new_lengths = lengths;
    new_lengths[source_axis] = new_length;
    return laid_out(changed, new_lengths, order);
}

}  // namespace dusknet
