#pragma once

// Darknet's variants of softmax, which normalize a list of values into shares that add up to nearly
// one. The normalize_channels activations and weighted shortcuts use them.

#include <cmath>

#include "compute/buffer.h"
#include "compute/launch/portable.h"

namespace dusknet {

/// share(i) = term(x[i]) / (margin + the sum of the terms), for values that are `step` apart.
struct Shares {
    enum class Term {
        rectified,           // max(x, least)
        exponential,         // exp(x)
        bounded_exponential  // exp(x - the greatest x)
    };

    static constexpr float margin = 1e-4F;

    Term kind;
    float least;
    Index count;
    Index step;

    /// `x` and `y` may be the same.
    DUSKNET_PORTABLE void forward(const float* x, float* y) const {
        const float greatest = x[place_of_greatest(x)];
        const float total = total_of(x, greatest);
        for (Index i = 0; i < count; ++i) {
            const Index at = i * step;
            y[at] = term(x[at], greatest) / total;
        }
    }

    /// Turns `gradient` from the gradient of y into that of x, in place.
    DUSKNET_PORTABLE void backward(const float* x, const float* y, float* gradient) const {
        const Index top = place_of_greatest(x);
        const float total = total_of(x, x[top]);
        float dot = 0;
        for (Index i = 0; i < count; ++i) {
            const Index at = i * step;
            dot += gradient[at] * y[at];
        }
        for (Index i = 0; i < count; ++i) {
            const Index at = i * step;
            const float rectified_slope = x[at] > least ? 1 / total : 0;
            gradient[at] =
                (gradient[at] - dot) * (kind == Term::rectified ? rectified_slope : y[at]);
        }
        if (kind == Term::bounded_exponential) {
            gradient[top] -= dot * margin / total;
        }
    }

private:
    DUSKNET_PORTABLE Index place_of_greatest(const float* x) const {
        Index top = 0;
        for (Index i = 1; i < count; ++i) {
            const Index at = i * step;
            top = x[at] > x[top] ? at : top;
        }
        return top;
    }

    DUSKNET_PORTABLE float term(float x, float greatest) const {
        if (kind == Term::rectified) {
            return x < least ? least : x;
        }
        return std::exp(kind == Term::exponential ? x : x - greatest);
    }

    DUSKNET_PORTABLE float total_of(const float* x, float greatest) const {
        float total = margin;
        for (Index i = 0; i < count; ++i) {
            const Index at = i * step;
            total += term(x[at], greatest);
        }
        return total;
    }
};

/// Normalizes each of `lists` lists, which start `spacing` floats apart. `x` and `y` may be the
/// same.
void take_shares(const Shares& shares, Index lists, Index spacing, Span x, Span y);
void shares_backward(const Shares& shares, Index lists, Index spacing, Span x, Span y,
                     Span gradient);

}  // namespace dusknet
