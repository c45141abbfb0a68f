#pragma once

// A product that skips the zeros of its left matrix. After a ReLU, half of a tensor or more is
// zero.
//
// A register tile of several rows could skip a step only where all of them are zero. So this tile
// is one row of several vectors. It loads a vector of the panel for every multiply-add, which only
// the L1 cache can keep up with. So the depth is cut into blocks of 64, and every row passes over
// one block of the panel before the next is touched. A 64-bit mask for each row of each block says
// which values are not zero.
//
// Unlike multiply(), it gives 0 for 0 times infinity.

#include "compute/cpu/simd/product.h"

namespace dusknet::cpu {

/// The columns that such a Product must have, which is also its `b_stride`. Its `a_step` must be 1.
Index zero_skipping_width();

/// Whether this is a CPU and an instruction set on which skipping has been measured to pay.
bool zero_skipping_pays();

/// In floats, for a product of up to these sizes.
Index zero_skipping_scratch(Index rows, Index runs, Index run_length);

/// Writes the masks of the left matrix to `scratch`, where they serve any number of panels.
void find_nonzeros(const Product& product, float* scratch);

void multiply_nonzeros(const Product& product, float* scratch);

}  // namespace dusknet::cpu
