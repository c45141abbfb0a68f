#pragma once

#include "compute/convolution.h"
#include "compute/gpu/gpu.h"

namespace dusknet {

/// Tensors on a GPU, for trying out one pass of convolutions of one shape.
class ConvolutionTrial {
public:
    ConvolutionTrial(Gpu& gpu, const ConvolutionShape& shape, Index batch, ConvolutionPass pass,
                     Index workspace_size);

    /// On random values: the largest difference between two convolutions' results, as a share of
    /// the largest of `expected`'s. It is NaN if either gives a NaN.
    float error_of(const Convolution& found, const Convolution& expected);

private:
    /// The tensor that has the size of the pass's result, and so is none of its operands.
    Span result();

    void run(const Convolution& convolution, const GradientTarget& result);

    Gpu& gpu_;
    Index batch_;
    ConvolutionPass pass_;
    Buffer x_;
    Buffer weights_;
    Buffer y_;
    Buffer workspace_;
};

}  // namespace dusknet
