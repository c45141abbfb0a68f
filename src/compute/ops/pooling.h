#pragma once

#include "compute/buffer.h"
#include "compute/shape.h"

namespace dusknet {

struct PoolShape {
    Shape input;
    Shape output;
    Window window;

    /// Along one axis, the positions within a window that are not in the padding. The window starts
    /// at input position `origin`, and the input is `length` long.
    constexpr Range cells_inside(Index origin, Index length) const {
        return {origin < 0 ? -origin : 0,
                origin + window.size > length ? length - origin : window.size};
    }

    /// The rows and the columns of the input under an output pixel's window.
    constexpr Range rows_under(Index y) const {
        return inside(window.input_y(y, 0), input.height);
    }

    constexpr Range columns_under(Index x) const {
        return inside(window.input_x(x, 0), input.width);
    }

    constexpr Range inside(Index origin, Index length) const {
        const Range cells = cells_inside(origin, length);
        return {origin + cells.begin, origin + cells.end};
    }

    /// The outputs along one side whose windows hold input position `at`.
    constexpr Range windows_over(Index at, Index stride, Index outputs) const {
        const Index padded = at + window.padding;
        const Index end = padded / stride + 1;
        return {padded < window.size ? 0 : (padded - window.size) / stride + 1,
                end < outputs ? end : outputs};
    }
};

/// Takes the maximum of each window, ignoring the padding. `winners` is optional and laid out like
/// y. For the backward pass, it receives the row-major position of the first maximum within each
/// window.
void max_pool(const PoolShape& pool, Index batch, Span x, Span y, Span winners);
void max_pool_backward(const PoolShape& pool, Index batch, Span winners, Span dy,
                       const GradientTarget& dx);

/// The mean of those cells of each window that are not in the padding.
void local_average_pool(const PoolShape& pool, Index batch, Span x, Span y);
void local_average_pool_backward(const PoolShape& pool, Index batch, Span dy,
                                 const GradientTarget& dx);

/// The mean of each channel over the whole image.
void average_pool(const Shape& input, Index batch, Span x, Span y);
void average_pool_backward(const Shape& input, Index batch, Span dy, const GradientTarget& dx);

}  // namespace dusknet
