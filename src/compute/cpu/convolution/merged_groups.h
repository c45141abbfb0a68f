#pragma once

// Groups with few channels leave most of a vector's lanes idle, in tiles too shallow to pay.
// Several of them act as one wider group whose weights are zero off the diagonal blocks. That takes
// as many vector multiplications, in far fewer and deeper tiles.

#include "compute/convolution.h"

namespace dusknet::cpu {

/// The shape with as many groups merged as fill a vector, which may be none.
ConvolutionShape merge_groups(const ConvolutionShape& shape);

/// Computes a convolution of `shape` by `merged`, which is planned for merge_groups(shape).
std::unique_ptr<Convolution> with_merged_groups(const ConvolutionShape& shape,
                                                std::unique_ptr<Convolution> merged);

}  // namespace dusknet::cpu
