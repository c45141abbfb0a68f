#pragma once

#include "compute/convolution.h"
#include "compute/gpu/gpu.h"

namespace dusknet {

/// Runs a convolution on the GPU's cuDNN, once tune() has chosen and checked its algorithms.
/// `fallback` does all that cuDNN cannot, and is simply returned if that is everything.
std::unique_ptr<Convolution> plan_cudnn_convolution(Gpu& gpu, const ConvolutionShape& shape,
                                                    Index batch, Mode mode, Precision precision,
                                                    std::unique_ptr<Convolution> fallback);

/// Runs one pass of two convolutions on random values. Returns the largest difference between their
/// results, as a share of the largest of `expected`'s, or NaN if either gives a NaN.
float trial_error(Gpu& gpu, const ConvolutionShape& shape, Index batch, ConvolutionPass pass,
                  const Convolution& found, const Convolution& expected);

}  // namespace dusknet
