#pragma once

#include "network/plan/execution_order.h"

namespace dusknet {

/// Layers that follow each other in a plan, and whose convolutions run as one.
struct LayerChain {
    std::vector<Layer*> layers;
    std::unique_ptr<ConvolutionChain> convolutions;
    Span workspace{};

    /// Gives the last layer's output, and leaves the others' unwritten.
    void forward(const Pass& pass) const;
};

/// Finds the chains among layers that have been planned, in order. The outputs of the `wanted`
/// layers stay whole.
std::vector<LayerChain> find_chains(const Layers& layers, const ExecutionOrder& order,
                                    const std::vector<Index>& wanted, Index batch);

}  // namespace dusknet
