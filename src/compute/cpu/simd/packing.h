#pragma once

#include "base/index.h"

namespace dusknet::cpu {

/// Copies `rows` rows of `columns` floats, and pads each with zeros to a whole number of vectors.
void pack_rows(Index rows, Index columns, const float* from, Index from_stride, float* to,
               Index to_stride);

/// Packs a matrix that is stored transposed: to[i][j] = from[j][i].
void pack_transposed(Index rows, Index columns, const float* from, Index from_stride, float* to,
                     Index to_stride);

/// Like pack_transposed, without the padding.
void copy_transposed(Index rows, Index columns, const float* from, Index from_stride, float* to,
                     Index to_stride);

}  // namespace dusknet::cpu
