#pragma once

// Choosing values along an axis. Indices are floats.

#include "compute/buffer.h"
#include "compute/ops/tensor_layout.h"

namespace dusknet {

/// Floats hold every index of an axis that is no longer than this.
constexpr Index longest_indexed_axis = Index{1} << 24;

/// Writes the indices of each line's k greatest values, from the greatest on, or else those of its
/// least. Of equal values, the earlier comes first.
void find_top_k(Index batch, const AxisSplit& split, Index k, bool smallest, Span x, Span indices);

/// Takes `count` values from each line of the data.
struct GatherShape {
    AxisSplit data;
    Index count = 0;
    TensorLayout indices;  // of each cell of the result
};

/// A negative index counts from the end, and one beyond the line stands for its nearest end.
void gather_along(const GatherShape& shape, Index batch, Span x, Span indices, Span y);

/// Adds to dx. One thread takes a line's terms in order, so sums repeat exactly.
void scatter_along(const GatherShape& shape, Index batch, Span dy, Span indices, Span dx);

}  // namespace dusknet
