#pragma once

// A group with few channels fills only part of a SIMD vector, and its sums are too short to repay
// the cost of starting a register tile. So neighbouring groups are run as one wider group, whose
// weight matrix is block diagonal. The zeros fall in lanes that were idle anyway, so the number of
// vector multiplications stays the same, in far fewer tiles with longer sums.

#include "compute/convolution.h"

namespace dusknet::cpu {

/// Returns the shape with as many groups merged as fit in one vector. It is unchanged if none can
/// be.
ConvolutionShape merge_groups(const ConvolutionShape& shape);

/// Wraps `merged`, a convolution planned for merge_groups(shape), so that it takes the weights and
/// gives the gradients of `shape`.
std::unique_ptr<Convolution> with_merged_groups(const ConvolutionShape& shape,
                                                std::unique_ptr<Convolution> merged);

}  // namespace dusknet::cpu
