#include "compute/cpu/simd/pairs.h"

#include <array>

#include "compute/cpu/simd/packing.h"
#include "compute/cpu/simd/pairs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// The vector at `i` of a row, with zeros for what lies past the row's `count` values.
HWY_INLINE Vector load_within(const float* row, Index i, Index count) {
    return i < count ? load(row + i, std::min(count - i, lanes)) : zero();
}

/// Pairs `count` values of `first` with the `second_count` of `second`, and then with zeros.
HWY_INLINE void pair_up(const float* first, Index count, const float* second, Index second_count,
                        float* to) {
    Index i = 0;
    for (; i + lanes <= second_count; i += lanes) {
        store(pair_lanes(load(first + i), load(second + i)), to + i);
    }
    for (; i < count; i += lanes) {
        store(pair_lanes(load_within(first, i, count), load_within(second, i, second_count)),
              to + i);
    }
}

}  // namespace

void pair_columns(Index rows, Index columns, const float* from, Index from_stride, float* to,
                  Index to_stride) {
    for (Index row = 0; row < rows; ++row, from += from_stride, to += to_stride) {
        Index i = 0;
        for (; i + 2 * lanes <= columns; i += 2 * lanes) {
            store(pair_neighbours(load(from + i), load(from + i + lanes)), to + i / 2);
        }
        if (i < columns) {
            const Vector pairs = pair_neighbours(load_within(from, i, columns),
                                                 load_within(from, i + lanes, columns));
            store(pairs, to + i / 2, pairs_in(columns - i));
        }
    }
}

void pair_rows(Index rows, Index columns, const float* from, Index from_stride, float* to,
               Index to_stride) {
    for (Index row = 0; row < rows; row += 2, from += 2 * from_stride, to += to_stride) {
        pair_up(from, columns, from + from_stride, row + 1 < rows ? columns : 0, to);
    }
}

void pair_at_distance(Index count, const float* from, Index distance, float* to) {
    pair_up(from, count, from + distance, count - distance, to);
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void pair_columns(Index rows, Index columns, const float* from, Index from_stride, float* to,
                  Index to_stride) {
    DUSKNET_DISPATCH(pair_columns)(rows, columns, from, from_stride, to, to_stride);
}

void pair_rows(Index rows, Index columns, const float* from, Index from_stride, float* to,
               Index to_stride) {
    DUSKNET_DISPATCH(pair_rows)(rows, columns, from, from_stride, to, to_stride);
}

void pair_transposed(Index rows, Index columns, const float* from, Index from_stride, float* to,
                     Index to_stride) {
    // Pairing first leaves half as much to transpose. A strip is a whole number of any vectors.
    constexpr Index strip = 16;
    constexpr Index most_pairs = 128;
    std::array<float, strip * most_pairs> pairs;
    for (Index column = 0; column < columns; column += strip) {
        const Index width = std::min(strip, columns - column);
        for (Index row = 0; row < rows; row += 2 * most_pairs) {
            const Index depth = std::min(2 * most_pairs, rows - row);
            pair_columns(width, depth, from + column * from_stride + row, from_stride, pairs.data(),
                         most_pairs);
            pack_transposed(pairs_in(depth), width, pairs.data(), most_pairs,
                            to + row / 2 * to_stride + column, to_stride);
        }
    }
}

void pair_at_distance(Index count, const float* from, Index distance, float* to) {
    DUSKNET_DISPATCH(pair_at_distance)(count, from, distance, to);
}

}  // namespace dusknet::cpu
#endif
