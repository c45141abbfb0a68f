#pragma once

#include "compute/convolution.h"

namespace dusknet::cpu {

/// The ways to compute a convolution on the CPU. Each one's value is the side of its tile.
enum class ConvolutionMethod { direct = 1, winograd2 = 2, winograd4 = 4 };

/// Picks the method that it estimates to be fastest for the shape.
std::unique_ptr<Convolution> plan_convolution(const ConvolutionShape& shape, Index batch,
                                              Mode mode);

/// Winograd's methods need a 3x3 window, stride 1, no dilation and one group.
std::unique_ptr<Convolution> plan_convolution(const ConvolutionShape& shape, Index batch, Mode mode,
                                              ConvolutionMethod method);

}  // namespace dusknet::cpu
