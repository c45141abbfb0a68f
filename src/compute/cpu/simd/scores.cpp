#include "compute/cpu/simd/scores.h"

#include "compute/cpu/simd/curves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

constexpr float hidden_score = -1e30F;

/// A tile's products for the queries in one vector.
struct ScoreColumn {
    float* products;
    Index width;
    Index open;     // the keys that all of the queries see
    Index visible;  // the keys that any of them sees

    /// Hides from each query the later keys that others in the vector see.
    HWY_INLINE ScoreColumn(const ScoreBlock& tile, float* all, Index column)
        : products(all + column), width(tile.width), open(tile.keys.size()), visible(open) {
        if (!tile.causal) {
            return;
        }
        const Index own_key = tile.queries.begin + column - tile.keys.begin;  // of the first lane
        open = std::clamp<Index>(own_key + 1, 0, open);
        visible = std::clamp<Index>(own_key + lanes, 0, visible);
        for (Index key = open; key < visible; ++key) {
            const auto is_earlier = hn::FirstN(Floats{}, key - own_key);
            store(hn::IfThenElse(is_earlier, splat(hidden_score), load(at(key))), at(key));
        }
    }

    HWY_INLINE float* at(Index key) const {
        return products + key * width;
    }
};

/// Exactly 0 for a hidden score. NaN stays NaN.
HWY_INLINE Vector weight_of(Vector exponent) {
    const PowerOfTwo power = power_of_two(at_least(-127, exponent));
    return hn::Mul(power.of_fraction, power.of_whole);
}

}  // namespace

void weigh_scores(const ScoreBlock& tile, const RunningSoftmax& softmax, float* products) {
    const Vector scale = splat(tile.scale * std::numbers::log2e_v<float>);
    const bool is_first = tile.keys.begin == 0;
    for (Index i = 0; i < tile.width; i += lanes) {
        const ScoreColumn column(tile, products, i);
        Vector top = splat(hidden_score);
        for (Index key = 0; key < column.visible; ++key) {
            top = hn::Max(top, load(column.at(key)));
        }
        const Vector before = is_first ? splat(hidden_score) : load(softmax.greatest + i);
        const Vector greatest = hn::Max(hn::Mul(top, scale), before);
        const Vector factor = weight_of(hn::Sub(before, greatest));
        Vector sum = is_first ? zero() : hn::Mul(load(softmax.sums + i), factor);
        for (Index key = 0; key < column.visible; ++key) {
            const Vector weight = weight_of(hn::MulSub(load(column.at(key)), scale, greatest));
            store(weight, column.at(key));
            sum = hn::Add(sum, weight);
        }
        for (Index key = column.visible; key < tile.keys.size(); ++key) {
            store(zero(), column.at(key));
        }
        store(greatest, softmax.greatest + i);
        store(sum, softmax.sums + i);
        store(factor, softmax.factors + i);
    }
}

void finish_softmax(Index queries, const RunningSoftmax& softmax) {
    for (Index i = 0; i < queries; i += lanes) {
        const Vector sum = load(softmax.sums + i);
        store(hn::Div(splat(1), sum), softmax.factors + i);
        store(hn::Add(load(softmax.greatest + i), hn::Log2(Floats{}, sum)), softmax.greatest + i);
    }
}

void back_through_scores(const ScoreBlock& tile, const float* log_sums, const float* means,
                         float* products, float* gradients) {
    const Vector scale = splat(tile.scale);
    const Vector binary_scale = splat(tile.scale * std::numbers::log2e_v<float>);
    for (Index i = 0; i < tile.width; i += lanes) {
        const ScoreColumn column(tile, products, i);
        const Vector log_sum = load(log_sums + i);
        const Vector mean = load(means + i);
        for (Index key = 0; key < column.visible; ++key) {
            float* gradient = gradients + key * column.width + i;
            const Vector weight =
                weight_of(hn::MulSub(load(column.at(key)), binary_scale, log_sum));
            store(weight, column.at(key));
            store(hn::Mul(hn::Mul(weight, scale), hn::Sub(load(gradient), mean)), gradient);
        }
        for (Index key = column.visible; key < tile.keys.size(); ++key) {
            store(zero(), column.at(key));
            store(zero(), gradients + key * column.width + i);
        }
    }
}

void clear_rows(Index rows, Index columns, float* x, Index stride) {
    for (Index row = 0; row < rows; ++row) {
        for_each_vector(columns, [&](Index c, auto count) DUSKNET_LAMBDA {
            store(zero(), x + row * stride + c, count);
        });
    }
}

void multiply_rows(Index rows, Index columns, const float* factors, float* x, Index stride) {
    for (Index row = 0; row < rows; ++row) {
        const Vector factor = splat(factors[row]);
        for_each_vector(columns, [&](Index c, auto count) DUSKNET_LAMBDA {
            float* at = x + row * stride + c;
            store(hn::Mul(load(at, count), factor), at, count);
        });
    }
}

void dot_rows(Index rows, Index columns, const float* a, const float* b, Index stride,
              float* dots) {
    for (Index row = 0; row < rows; ++row) {
        Vector sum = zero();
        for_each_vector(columns, [&](Index c, auto count) DUSKNET_LAMBDA {
            const Index at = row * stride + c;
            sum = hn::MulAdd(load(a + at, count), load(b + at, count), sum);
        });
        dots[row] = hn::GetLane(hn::SumOfLanes(Floats{}, sum));
    }
    std::fill(dots + rows, dots + round_up(rows, lanes), 0.0F);
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void weigh_scores(const ScoreBlock& tile, const RunningSoftmax& softmax, float* products) {
    DUSKNET_DISPATCH(weigh_scores)(tile, softmax, products);
}

void finish_softmax(Index queries, const RunningSoftmax& softmax) {
    DUSKNET_DISPATCH(finish_softmax)(queries, softmax);
}

void back_through_scores(const ScoreBlock& tile, const float* log_sums, const float* means,
                         float* products, float* gradients) {
    DUSKNET_DISPATCH(back_through_scores)(tile, log_sums, means, products, gradients);
}

void clear_rows(Index rows, Index columns, float* x, Index stride) {
    DUSKNET_DISPATCH(clear_rows)(rows, columns, x, stride);
}

void multiply_rows(Index rows, Index columns, const float* factors, float* x, Index stride) {
    DUSKNET_DISPATCH(multiply_rows)(rows, columns, factors, x, stride);
}

void dot_rows(Index rows, Index columns, const float* a, const float* b, Index stride,
              float* dots) {
    DUSKNET_DISPATCH(dot_rows)(rows, columns, a, b, stride, dots);
}

}  // namespace dusknet::cpu
#endif
