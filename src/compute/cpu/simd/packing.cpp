#include "compute/cpu/simd/packing.h"

#include "compute/cpu/simd/product.h"
#include "compute/cpu/simd/targets.h"

// Compiles this file once more for each of the targets.
#include <hwy/foreach_target.h>

#include "compute/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

constexpr Index square = 4;

HWY_INLINE void transpose_square(const float* from, Index from_stride, float* to, Index to_stride) {
#if HWY_TARGET == HWY_SCALAR
    for (Index i = 0; i < square * square; ++i) {
        to[i / square * to_stride + i % square] = from[i % square * from_stride + i / square];
    }
#else
    const hn::FixedTag<float, square> four;
    const auto row0 = hn::LoadU(four, from);
    const auto row1 = hn::LoadU(four, from + from_stride);
    const auto row2 = hn::LoadU(four, from + 2 * from_stride);
    const auto row3 = hn::LoadU(four, from + 3 * from_stride);
    const auto even_low = hn::InterleaveLower(four, row0, row2);
    const auto even_high = hn::InterleaveUpper(four, row0, row2);
    const auto odd_low = hn::InterleaveLower(four, row1, row3);
    const auto odd_high = hn::InterleaveUpper(four, row1, row3);
    hn::StoreU(hn::InterleaveLower(four, even_low, odd_low), four, to);
    hn::StoreU(hn::InterleaveUpper(four, even_low, odd_low), four, to + to_stride);
    hn::StoreU(hn::InterleaveLower(four, even_high, odd_high), four, to + 2 * to_stride);
    hn::StoreU(hn::InterleaveUpper(four, even_high, odd_high), four, to + 3 * to_stride);
#endif
}

}  // namespace

void pack_rows(Index rows, Index columns, const float* from, Index from_stride, float* to,
               Index to_stride) {
    for (Index row = 0; row < rows; ++row) {
        for_each_vector(columns, [&](Index column, auto count) DUSKNET_LAMBDA {
            store(load(from + row * from_stride + column, count), to + row * to_stride + column);
        });
    }
}

void copy_transposed(Index rows, Index columns, const float* from, Index from_stride, float* to,
                     Index to_stride) {
    const Index whole_rows = rows / square * square;
    const Index whole_columns = columns / square * square;
    // A strip fills whole cache lines of `to` while it reads few enough rows of `from` to prefetch.
    constexpr Index strip = 16;
    for (Index first = 0; first < whole_columns; first += strip) {
        const Index end = std::min(first + strip, whole_columns);
        for (Index row = 0; row < whole_rows; row += square) {
            for (Index column = first; column < end; column += square) {
                transpose_square(from + column * from_stride + row, from_stride,
                                 to + row * to_stride + column, to_stride);
            }
        }
    }
    for (Index row = 0; row < rows; ++row) {
        for (Index column = row < whole_rows ? whole_columns : 0; column < columns; ++column) {
            to[row * to_stride + column] = from[column * from_stride + row];
        }
    }
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

HWY_EXPORT(pack_rows);
HWY_EXPORT(copy_transposed);

void pack_rows(Index rows, Index columns, const float* from, Index from_stride, float* to,
               Index to_stride) {
    HWY_DYNAMIC_DISPATCH(pack_rows)(rows, columns, from, from_stride, to, to_stride);
}

void copy_transposed(Index rows, Index columns, const float* from, Index from_stride, float* to,
                     Index to_stride) {
    HWY_DYNAMIC_DISPATCH(copy_transposed)(rows, columns, from, from_stride, to, to_stride);
}

void pack_transposed(Index rows, Index columns, const float* from, Index from_stride, float* to,
                     Index to_stride) {
    copy_transposed(rows, columns, from, from_stride, to, to_stride);
    const Index padding = round_up(columns, tile_shape().lanes) - columns;
    for (Index row = 0; row < rows && padding > 0; ++row) {
        std::fill_n(to + row * to_stride + columns, padding, 0.0F);
    }
}

}  // namespace dusknet::cpu
#endif
