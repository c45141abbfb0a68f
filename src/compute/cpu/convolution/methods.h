#pragma once

// The algorithms for a correlation and its weight gradient. They are in direct.cpp,
// direct_gradient.cpp, depthwise.cpp and winograd.cpp.

#include <memory>

#include "compute/convolution.h"
#include "compute/cpu/convolution/correlator.h"
#include "compute/cpu/convolution/weight_gradient.h"

namespace dusknet::cpu {

std::unique_ptr<Correlator> direct_correlator(const Correlation& correlation, Index batch);
std::unique_ptr<WeightGradient> direct_weight_gradient(const Correlation& correlation, Index batch);

/// For a source that has many zeros. There must be one group.
std::unique_ptr<Correlator> zero_skipping_correlator(Correlation correlation, Index batch);
std::unique_ptr<WeightGradient> zero_skipping_weight_gradient(Correlation correlation, Index batch);

std::unique_ptr<Correlator> depthwise_correlator(const Correlation& correlation, Index batch);
std::unique_ptr<WeightGradient> depthwise_weight_gradient(const Correlation& correlation,
                                                          Index batch);

/// Winograd's F(m x m, 3 x 3), which computes tiles of m x m output pixels. m is 2 or 4.
std::unique_ptr<Correlator> winograd_correlator(const Correlation& correlation, Index batch,
                                                Index m);
std::unique_ptr<WeightGradient> winograd_weight_gradient(const Correlation& correlation,
                                                         Index batch, Index m);

/// Returns the shape with as many groups merged as fit in one vector. It is unchanged if none can
/// be. See merged_groups.cpp.
ConvolutionShape merge_groups(const ConvolutionShape& shape);

/// Wraps `merged`, a convolution planned for merge_groups(shape), so that it takes the weights and
/// gives the gradients of `shape`.
std::unique_ptr<Convolution> with_merged_groups(const ConvolutionShape& shape,
                                                std::unique_ptr<Convolution> merged);

}  // namespace dusknet::cpu
