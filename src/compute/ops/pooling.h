#pragma once

#include "compute/buffer.h"
#include "compute/shape.h"

namespace dusknet {

struct PoolShape {
    Shape input;
    Shape output;
    Window window;                // without dilation
    bool counts_padding = false;  // as zeros, in a mean

    /// The rows and the columns of the input under an output pixel's window.
    constexpr Range rows_under(Index y) const {
        return under(window.y, y, input.height);
    }

    constexpr Range columns_under(Index x) const {
        return under(window.x, x, input.width);
    }

    /// The rows of the output whose windows hold an input pixel.
    constexpr Range rows_over(Index y) const {
        const Index padded = y + window.y.padding;
        const Index end = padded / window.y.stride + 1;
        return {padded < window.y.size ? 0 : (padded - window.y.size) / window.y.stride + 1,
                end < output.height ? end : output.height};
    }

    /// Which cell of the window of output pixel (y, x) lies on input pixel (in_y, in_x).
    constexpr Index cell_of(Index y, Index x, Index in_y, Index in_x) const {
        return (in_y - window.y.input_at(y)) * window.x.size + in_x - window.x.input_at(x);
    }

    /// What the sum of an output pixel's window is divided by, to make a mean.
    constexpr float divisor(Index y, Index x) const {
        const Index inside = rows_under(y).size() * columns_under(x).size();
        return static_cast<float>(counts_padding ? window.cells() : inside);
    }

    static constexpr Range under(const WindowAxis& axis, Index at, Index inputs) {
        const Index begin = axis.input_at(at);
        const Index end = begin + axis.size;
        return {begin < 0 ? 0 : begin, end < inputs ? end : inputs};
    }
};

/// Takes the maximum of each window, ignoring the padding. `winners` is optional and laid out like
/// y. For the backward pass, it receives the row-major position of the first maximum within each
/// window.
void max_pool(const PoolShape& pool, Index batch, Span x, Span y, Span winners);
void max_pool_backward(const PoolShape& pool, Index batch, Span winners, Span dy,
                       const GradientTarget& dx);

/// The mean of each window; see PoolShape::divisor.
void local_average_pool(const PoolShape& pool, Index batch, Span x, Span y);
void local_average_pool_backward(const PoolShape& pool, Index batch, Span dy,
                                 const GradientTarget& dx);

/// The mean of each channel over the whole image.
void average_pool(const Shape& input, Index batch, Span x, Span y);
void average_pool_backward(const Shape& input, Index batch, Span dy, const GradientTarget& dx);

}  // namespace dusknet
