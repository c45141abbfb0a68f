#pragma once

// Kernels on tensors of bytes, on one thread.

#include <cstdint>
#include <span>

#include "compute/ops/pooling.h"

namespace dusknet::cpu {

/// Like copy_rows().
void copy_byte_rows(Range rows, Index channels, const std::uint8_t* x, Index x_stride,
                    std::uint8_t* y, Index y_stride);

void max_pool_byte_lines(const PoolShape& pool, Range output_lines, const std::uint8_t* x,
                         std::uint8_t* y);

// The rest is for depthwise convolution. A pair is two 16-bit integers in a 32-bit one.

/// The channels that the kernels work on, for a panel of so many.
Index paired_width(Index channels);

/// correlate_pairs() rounds its outputs up to a multiple of this.
constexpr Index paired_tile_outputs = 4;

/// Pair i is made of the pixels at i * spacing and at i * spacing + gap, counted from the start of
/// the padding.
struct RowPairing {
    const std::uint8_t* row = nullptr;  // its first pixel, or null for a row of padding
    Range columns;                      // those that are not padding
    Index pixel_stride;
    const std::uint8_t* padding;
    Index count;
    Index spacing;
    Index gap;
    Index width;
};

/// Writes [count][width].
void pair_pixels(const RowPairing& pairing, std::int32_t* pairs);

/// Output i multiplies the weights' pair p by the pair at rows + offsets[p] + i * step.
struct PairedLine {
    const std::int32_t* rows;
    std::span<const std::int32_t> offsets;
    Index step;
    Index outputs;
    Index width;
    const std::int32_t* start;
    const std::int32_t* weights;  // [pair][sums_stride]
    std::int32_t* sums;           // [output][sums_stride]
};

void correlate_pairs(const PairedLine& line);

}  // namespace dusknet::cpu
