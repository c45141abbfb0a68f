#pragma once

#include "compute/convolution.h"
#include "compute/gpu/gpu.h"

namespace dusknet {

/// Runs a convolution on the GPU's cuDNN, once tune() has chosen and checked its algorithms.
/// `fallback` does all that cuDNN cannot, and is simply returned if that is everything.
std::unique_ptr<Convolution> plan_cudnn_convolution(Gpu& gpu, const ConvolutionShape& shape,
                                                    Index batch, Mode mode, Precision precision,
                                                    std::unique_ptr<Convolution> fallback);

}  // namespace dusknet
