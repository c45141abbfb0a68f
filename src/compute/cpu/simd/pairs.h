#pragma once

// Operands for products in bf16. AVX512-BF16 multiplies and adds two terms of a sum at once, so
// values are rounded and stored as pairs of such terms. A pair takes the place of one float, which
// lets the micro-kernel's loops and offsets serve at half the depth.
//
// The other instruction sets emulate it. That is slower than float32, but lets any CPU test this.
// AVX-512 has no emulation, so there these kernels may run only if has_bf16().

#include "base/index.h"

namespace dusknet::cpu {

constexpr Index pairs_in(Index terms) {
    return divide_up(terms, 2);
}

/// Pairs the neighbours in each row: to[i][j] = (from[i][2j], from[i][2j + 1]). An odd last one is
/// paired with zero. `to` may be `from`.
void pair_columns(Index rows, Index columns, const float* from, Index from_stride, float* to,
                  Index to_stride);

/// Pairs neighbouring rows: to[i][j] = (from[2i][j], from[2i + 1][j]). An odd last row is paired
/// with zeros, and rows are padded with zeros to whole vectors. `to` may be `from`.
void pair_rows(Index rows, Index columns, const float* from, Index from_stride, float* to,
               Index to_stride);

/// Pairs the rows of a matrix that is stored transposed: to[i][j] = (from[j][2i], from[j][2i + 1]).
void pair_transposed(Index rows, Index columns, const float* from, Index from_stride, float* to,
                     Index to_stride);

/// to[i] = (from[i], from[i + distance]), where all that lies past `count` is zero. It too pads to
/// whole vectors.
void pair_at_distance(Index count, const float* from, Index distance, float* to);

}  // namespace dusknet::cpu
