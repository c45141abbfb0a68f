#pragma once

// Copies and sums, of whole arrays or of regions of images.

#include "compute/buffer.h"
#include "compute/shape.h"

namespace dusknet {

void fill(Index count, float value, Span y);

/// y = alpha * x + beta * y, as in BLAS. With beta = 0, y is not read.
void axpby(Index count, float alpha, Span x, float beta, Span y);

/// Copies x to `y`, or adds it if `y` accumulates.
void copy_or_add(Index count, Span x, const GradientTarget& y);

/// Sums each row of the matrix `x`.
void sum_each_row(Index rows, Index columns, Span x, const GradientTarget& sums);

/// Part of each image in a batch: channels from `first_channel` on, of every `step`th pixel.
struct Region {
    Span values;
    Shape shape;
    Index first_channel = 0;
    Index step = 1;
};

/// alpha * x + beta * y, over regions that both have the size `extent`.
void axpby(Index batch, const Shape& extent, float alpha, const Region& x, float beta,
           const Region& y);

/// Adds alpha * x to a region of a gradient. Unless `accumulate`, all of that gradient counts as
/// zero before, inside the region and out.
void add_to_gradient_region(Index batch, const Shape& extent, float alpha, const Region& x,
                            const Region& gradient, bool accumulate);

}  // namespace dusknet
