#pragma once

// The entry to convolution on the CPU. To learn the folder, read these in order:
// - correlation.h describes the forward pass and the input gradient as one kind of operation.
// - bands.h cuts its output pixels into bands that fit the cache.
// - work_partition.h cuts its output channels into panels, and divides both among the threads.
// - correlator.h and weight_gradient.h hold the loops over bands and panels.
// - methods.h lists the algorithms that those loops run.
// - chain.h runs a depthwise layer and its neighbours a band at a time.

#include "compute/convolution.h"

namespace dusknet::cpu {

/// The algorithms for a convolution on the CPU. `direct` covers depthwise layers too.
/// `zero_skipping` is direct convolution that skips the zeros of the layer's input.
enum class ConvolutionMethod { direct, zero_skipping, winograd2, winograd4 };

/// Plans a convolution for up to `batch` samples, by the method with the least estimated time.
std::unique_ptr<Convolution> plan_convolution(const ConvolutionShape& shape, Index batch, Mode mode,
                                              Precision precision);

/// Plans it by the given method. Winograd's methods need a 3x3 window, stride 1, no dilation and
/// one group. `zero_skipping` needs one group, and a multiple of zero_skipping_width() filters.
/// bf16 needs an even number of channels and of filters in each group, and cannot skip zeros.
std::unique_ptr<Convolution> plan_convolution(const ConvolutionShape& shape, Index batch, Mode mode,
                                              ConvolutionMethod method, Precision precision);

std::unique_ptr<ConvolutionChain> plan_chain(std::span<const Convolution* const> convolutions,
                                             Index batch);

}  // namespace dusknet::cpu
