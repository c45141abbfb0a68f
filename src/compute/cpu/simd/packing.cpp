#include "compute/cpu/simd/packing.h"

#include "compute/cpu/simd/product.h"
#include "compute/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

constexpr Index square = 4;

#if HWY_TARGET != HWY_SCALAR
/// Fills each block of four lanes from its own row: block j from row 4 * j.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const float* from, Index from_stride) {
    if constexpr (hn::MaxLanes(Tag{}) == square) {
        return hn::LoadU(tag, from);
    } else {
        const hn::Half<Tag> half;
        const float* upper = from + Index{hn::MaxLanes(half)} * from_stride;
        return hn::Combine(tag, load_blocks(half, upper, from_stride),
                           load_blocks(half, from, from_stride));
    }
}
#endif

/// Transposes four values of each of `width` rows, as squares that lie side by side in vectors.
template <Index width>
HWY_INLINE void transpose_squares(const float* from, Index from_stride, float* to,
                                  Index to_stride) {
#if HWY_TARGET == HWY_SCALAR
    for (Index i = 0; i < square * width; ++i) {
        to[i / width * to_stride + i % width] = from[i % width * from_stride + i / width];
    }
#else
    const hn::FixedTag<float, width> tag;
    const auto row0 = load_blocks(tag, from, from_stride);
    const auto row1 = load_blocks(tag, from + from_stride, from_stride);
    const auto row2 = load_blocks(tag, from + 2 * from_stride, from_stride);
    const auto row3 = load_blocks(tag, from + 3 * from_stride, from_stride);
    const auto even_low = hn::InterleaveLower(tag, row0, row2);
    const auto even_high = hn::InterleaveUpper(tag, row0, row2);
    const auto odd_low = hn::InterleaveLower(tag, row1, row3);
    const auto odd_high = hn::InterleaveUpper(tag, row1, row3);
    hn::StoreU(hn::InterleaveLower(tag, even_low, odd_low), tag, to);
    hn::StoreU(hn::InterleaveUpper(tag, even_low, odd_low), tag, to + to_stride);
    hn::StoreU(hn::InterleaveLower(tag, even_high, odd_high), tag, to + 2 * to_stride);
    hn::StoreU(hn::InterleaveUpper(tag, even_high, odd_high), tag, to + 3 * to_stride);
#endif
}

/// Transposes as many strips of `strip` columns as fit in `columns`, and returns the next column.
template <Index strip>
Index transpose_strips(Index rows, Range columns, const float* from, Index from_stride, float* to,
                       Index to_stride) {
    constexpr Index width = std::clamp(lanes, square, strip);
    for (; columns.size() >= strip; columns.begin += strip) {
        for (Index row = 0; row < rows; row += square) {
            for (Index column = columns.begin; column < columns.begin + strip; column += width) {
                transpose_squares<width>(from + column * from_stride + row, from_stride,
                                         to + row * to_stride + column, to_stride);
            }
        }
    }
    return columns.begin;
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
    // A strip fills whole cache lines of `to` while it reads few enough rows of `from` to prefetch.
    const Index in_lines =
        transpose_strips<line_floats>(whole_rows, {0, columns}, from, from_stride, to, to_stride);
    const Index whole_columns =
        transpose_strips<square>(whole_rows, {in_lines, columns}, from, from_stride, to, to_stride);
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

void pack_rows(Index rows, Index columns, const float* from, Index from_stride, float* to,
               Index to_stride) {
    DUSKNET_DISPATCH(pack_rows)(rows, columns, from, from_stride, to, to_stride);
}

void copy_transposed(Index rows, Index columns, const float* from, Index from_stride, float* to,
                     Index to_stride) {
    DUSKNET_DISPATCH(copy_transposed)(rows, columns, from, from_stride, to, to_stride);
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
