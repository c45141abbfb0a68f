#pragma once

// Mobile networks widen a tensor with a 1x1 layer, filter it depthwise, and narrow it again. These
// layers do little arithmetic for each value, so one by one they would spend their time moving the
// wide tensors between caches and cores. A chain takes a band of rows through all of them, and
// keeps only those rows of the wide tensors, in each thread's own memory.

#include "compute/cpu/convolution/correlator.h"

namespace dusknet::cpu {

struct ChainLink {
    ConvolutionShape shape;
    const Correlator* correlator;
};

/// Null unless the links are a depthwise layer and 1x1 layers beside it, and a chain pays.
std::unique_ptr<ConvolutionChain> chain_in_bands(const std::vector<ChainLink>& links, Index batch);

}  // namespace dusknet::cpu
