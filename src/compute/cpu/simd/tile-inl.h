// A tile of sums held in registers, and how it is stored. Compiled once for each instruction set.

#include "compute/cpu/simd/each_target.h"

#if defined(DUSKNET_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUSKNET_TILE_INL_H
#undef DUSKNET_TILE_INL_H
#else
#define DUSKNET_TILE_INL_H
#endif

#include "compute/cpu/simd/destination.h"
#include "compute/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {

/// Calls body(row, vector) for each register of a tile.
template <int rows, int vectors, class Body>
HWY_INLINE void for_tile(const Body& body) {
    DUSKNET_UNROLL
    for (int row = 0; row < rows; ++row) {
        DUSKNET_UNROLL
        for (int vector = 0; vector < vectors; ++vector) {
            body(row, vector);
        }
    }
}

/// Sends sums to the rows at `offsets`, from channel `column` on. Only `last_lanes` of each row's
/// last vector are real. Each step is a loop of its own, so that a step not wanted costs one
/// branch. Of rows that have the same offset, the first is the one that is kept.
template <int rows, int vectors, class Count>
HWY_INLINE void store_tile(Vector (&sums)[rows][vectors], const Destination& to,
                           const Index (&offsets)[rows], Index column, Count last_lanes) {
    const auto each = [&](const auto& step) DUSKNET_LAMBDA {
        for_tile<rows, vectors>(
            [&](int r, int v) DUSKNET_LAMBDA { sums[r][v] = step(sums[r][v], offsets[r], v); });
    };
    const auto fetch = [&](const float* row, int v) DUSKNET_LAMBDA {
        const float* at = row + column + v * lanes;
        return v + 1 < vectors ? load(at) : load(at, last_lanes);
    };
    const auto apply_rectifier = [&](Activation activation) DUSKNET_LAMBDA {
        if (activation == Activation::relu) {
            each([&](Vector sum, Index, int) DUSKNET_LAMBDA { return relu(sum); });
        } else if (activation != Activation::linear) {
            const Vector slope = splat(negative_slope(activation));
            each([&](Vector sum, Index, int) DUSKNET_LAMBDA { return rectify(sum, slope); });
        }
    };
    const RawEpilogue& epilogue = to.epilogue;
    if (to.alpha != 1) {
        each([&](Vector sum, Index, int) DUSKNET_LAMBDA { return hn::Mul(sum, splat(to.alpha)); });
    }
    if (to.beta != 0) {
        each([&](Vector sum, Index row, int v) DUSKNET_LAMBDA {
            return hn::MulAdd(fetch(to.data + row, v), splat(to.beta), sum);
        });
    }
    if (epilogue.scale != nullptr || epilogue.shift != nullptr) {
        for_tile<1, vectors>([&](int, int v) DUSKNET_LAMBDA {
            const Vector scale = epilogue.scale != nullptr ? fetch(epilogue.scale, v) : splat(1);
            const Vector shift = epilogue.shift != nullptr ? fetch(epilogue.shift, v) : zero();
            for_tile<rows, 1>([&](int r, int) DUSKNET_LAMBDA {
                sums[r][v] = hn::MulAdd(sums[r][v], scale, shift);
            });
        });
    }
    if (is_rectifier(epilogue.activation)) {
        apply_rectifier(epilogue.activation);
    } else if (epilogue.activation == Activation::relu6) {
        each([&](Vector sum, Index, int) DUSKNET_LAMBDA { return relu6(sum); });
    } else {
        each([&](Vector sum, Index, int) DUSKNET_LAMBDA { return hn::Mul(sum, hard_gate(sum)); });
    }
    if (epilogue.residual != nullptr) {
        each([&](Vector sum, Index row, int v)
                 DUSKNET_LAMBDA { return hn::Add(sum, fetch(epilogue.residual + row, v)); });
    }
    apply_rectifier(epilogue.final_activation);
    float* const data = to.data + column;
    for_tile<rows, vectors>([&](int from_last, int v) DUSKNET_LAMBDA {
        const int r = rows - 1 - from_last;
        float* at = data + offsets[r] + v * lanes;
        if (v + 1 < vectors) {
            store(sums[r][v], at);
        } else {
            store(sums[r][v], at, last_lanes);
        }
    });
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
