#include "compute/cpu/simd/layer_norm.h"

#include "compute/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector lanes_in_use(Vector x, AllLanes /*count*/) {
    return x;
}

HWY_INLINE Vector lanes_in_use(Vector x, Index count) {
    return hn::IfThenElseZero(hn::FirstN(Floats{}, count), x);
}

/// In every lane.
HWY_INLINE Vector mean_of_row(Vector sums, Index channels) {
    return hn::Mul(hn::SumOfLanes(Floats{}, sums), splat(1 / static_cast<float>(channels)));
}

template <class Count>
HWY_INLINE Vector standardized(const RawLayerNormBackward& op, Index row, Index c, Count count) {
    const Vector x = load(op.x + row * op.channels + c, count);
    return hn::Mul(hn::Sub(x, splat(op.moments[2 * row])), splat(op.moments[2 * row + 1]));
}

HWY_INLINE void add_parameter_gradients(Range rows, const RawLayerNormBackward& op, Totals totals) {
    for (Index c = 0; c < op.channels; c += lanes) {
        const Index count = std::min(lanes, op.channels - c);
        Vector of_biases = zero();
        Vector of_scales = zero();
        for (Index row = rows.begin; row < rows.end; ++row) {
            const Vector dy = load(op.dy + row * op.channels + c, count);
            of_biases = hn::Add(of_biases, dy);
            of_scales = hn::MulAdd(dy, standardized(op, row, c, count), of_scales);
        }
        float sums[2][lanes];
        store(of_biases, sums[0]);
        store(of_scales, sums[1]);
        for (Index i = 0; i < count; ++i) {
            totals.first[c + i] += sums[0][i];
            totals.second[c + i] += sums[1][i];
        }
    }
}

HWY_INLINE void back_through_row(Index row, const RawLayerNormBackward& op) {
    const Index start = row * op.channels;
    const auto scaled_gradient = [&](Index c, auto count) DUSKNET_LAMBDA {
        return hn::Mul(load(op.dy + start + c, count), load(op.scales + c, count));
    };
    Vector sum = zero();
    Vector dot = zero();
    for_each_vector(op.channels, [&](Index c, auto count) DUSKNET_LAMBDA {
        const Vector g = scaled_gradient(c, count);
        sum = hn::Add(sum, g);
        dot = hn::MulAdd(g, standardized(op, row, c, count), dot);
    });
    const Vector offset = op.centres ? mean_of_row(sum, op.channels) : zero();
    const Vector slope = mean_of_row(dot, op.channels);
    const Vector factor = splat(op.moments[2 * row + 1]);
    for_each_vector(op.channels, [&](Index c, auto count) DUSKNET_LAMBDA {
        float* dx = op.dx + start + c;
        const Vector explained = hn::MulAdd(standardized(op, row, c, count), slope, offset);
        const Vector before = op.accumulate ? load(dx, count) : zero();
        store(hn::MulAdd(hn::Sub(scaled_gradient(c, count), explained), factor, before), dx, count);
    });
}

}  // namespace

void normalize_rows(Range rows, const RawLayerNorm& operands) {
    const RawLayerNorm op = operands;  // which no store can change
    for (Index row = rows.begin; row < rows.end; ++row) {
        const float* x = op.x + row * op.channels;
        Vector sum = zero();
        for_each_vector(op.channels, [&](Index c, auto count) DUSKNET_LAMBDA {
            sum = hn::Add(sum, load(x + c, count));
        });
        const Vector mean = op.centres ? mean_of_row(sum, op.channels) : zero();
        Vector squares = zero();
        for_each_vector(op.channels, [&](Index c, auto count) DUSKNET_LAMBDA {
            const Vector centred = lanes_in_use(hn::Sub(load(x + c, count), mean), count);
            squares = hn::MulAdd(centred, centred, squares);
        });
        const float variance = hn::GetLane(mean_of_row(squares, op.channels));
        const float factor = 1 / std::sqrt(variance + op.epsilon);
        op.moments[2 * row] = hn::GetLane(mean);
        op.moments[2 * row + 1] = factor;
        for_each_vector(op.channels, [&](Index c, auto count) DUSKNET_LAMBDA {
            const Vector standard = hn::Mul(hn::Sub(load(x + c, count), mean), splat(factor));
            store(hn::MulAdd(standard, load(op.scales + c, count), load(op.biases + c, count)),
                  op.y + row * op.channels + c, count);
        });
    }
}

/// Takes a few rows at a time, so that the sums down the channels find them in the cache.
void back_through_rows(Range rows, const RawLayerNormBackward& operands, Totals totals) {
    constexpr Index rows_at_a_time = 32;
    const RawLayerNormBackward op = operands;
    for (Index top = rows.begin; top < rows.end; top += rows_at_a_time) {
        const Range piece{top, std::min(top + rows_at_a_time, rows.end)};
        for (Index row = top; row < piece.end && op.dx != nullptr; ++row) {
            back_through_row(row, op);
        }
        add_parameter_gradients(piece, op, totals);
    }
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void normalize_rows(Range rows, const RawLayerNorm& op) {
    DUSKNET_DISPATCH(normalize_rows)(rows, op);
}

void back_through_rows(Range rows, const RawLayerNormBackward& op, Totals totals) {
    DUSKNET_DISPATCH(back_through_rows)(rows, op, totals);
}

}  // namespace dusknet::cpu
#endif
