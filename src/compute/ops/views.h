#pragma once

// Copies and reductions through TensorLayouts. Transposes, slices, joins and the gradients of
// broadcasts are all made of these two.

#include "compute/buffer.h"
#include "compute/ops/tensor_layout.h"

namespace dusknet {

/// Copies each cell of one view to the same cell of another, which must not repeat any.
void copy_view(Index batch, const TensorLayout& from, Span x, const TensorLayout& to,
               const GradientTarget& y);

enum class FoldOp { sum, max, min };

/// Which values of a tensor go into each value of a smaller one.
struct FoldLayout {
    TensorLayout starts;  // a cell for each result
    TensorLayout terms;   // a cell for each of its terms, from its start

    FoldLayout() = default;

    /// Folds each axis of `whole` that has length 1 in `folded`.
    FoldLayout(const Dims& whole, const Dims& folded);
};

/// y = factor * the fold of x's terms, which are taken in a fixed order.
void fold_view(FoldOp fold, Index batch, const FoldLayout& layout, float factor, Span x,
               const GradientTarget& y);

/// Going back through max or min along an axis: adds dy where each line of x first equals y.
void add_at_extremes(Index batch, const AxisSplit& split, Span x, Span y, Span dy, Span dx);

}  // namespace dusknet
