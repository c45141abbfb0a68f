#pragma once

#include <vector>

#include "compute/shape.h"

namespace dusknet {

/// The lengths of one sample's axes as they lie in memory, outermost first. An image's are its
/// height, width and channels.
using Dims = std::vector<Index>;

constexpr Index most_axes = 6;

Dims dims_from(const Shape& shape);

/// The same memory as an image: the last axis is its channels, and the one before is its width.
Shape shape_from(const Dims& dims);

/// How far apart each axis's steps lie, when there are no gaps.
Dims dense_strides(const Dims& dims);

/// With axes of length 1 put first, if it has fewer than `rank`.
Dims with_rank(Dims dims, Index rank);

/// A sample seen as [outer][length][inner], around one of its axes. A *line* runs along that axis.
struct AxisSplit {
    Index outer = 1;
    Index length = 1;
    Index inner = 1;

    AxisSplit() = default;
    AxisSplit(const Dims& dims, Index axis);

    constexpr Index lines() const {
        return outer * inner;
    }

    constexpr Index size() const {
        return lines() * length;
    }

    /// Where a line starts. `row` counts the outer steps through the batch.
    constexpr Index start_of(Index row, Index column) const {
        return row * length * inner + column;
    }
};

}  // namespace dusknet
