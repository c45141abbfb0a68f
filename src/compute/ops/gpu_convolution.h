#pragma once

#include "compute/convolution.h"

namespace dusknet {

/// The base of the GPU's own convolutions, which read the layer's weights in place and never pack
/// them.
class UnpackedConvolution : public Convolution {
public:
    Index packed_size() const final {
        return 0;
    }

    void pack(Span /*weights*/, Span /*packed*/, Span /*workspace*/) const final {}

protected:
    /// Applies the last step of batch normalization's backward pass to dy, if the caller left it
    /// undone.
    static void finish_dy(const ConvolutionShape& shape, const ConvolutionBackward& operands) {
        if (operands.unfinished != nullptr) {
            centre_gradient(operands.dy.device(), operands.batch * shape.output.pixels(),
                            shape.output.channels, *operands.unfinished);
        }
    }
};

/// The workspace, in floats, that im2col stays within unless one window alone is larger: 256 MB.
constexpr Index im2col_limit = Index{64} << 20;

/// Copies windows into the rows of a matrix, as many at a time as `limit` allows, and multiplies
/// by gemm. A 1x1 convolution's input is that matrix already.
std::unique_ptr<Convolution> plan_im2col(Device& device, const ConvolutionShape& shape, Index batch,
                                         Precision precision, Index limit = im2col_limit);

/// Plans a depthwise convolution that has a GPU thread for each pack of outputs.
std::unique_ptr<Convolution> plan_gpu_depthwise(Device& device, const ConvolutionShape& shape,
                                                Index batch);

// The ops that bring tensors to the layouts and types that cuDNN takes, and back. A span that
// holds Bfloat16s has two of them in the room of each float.

void round_to_bfloat16(Index count, Span x, Span rounded);

/// Turns a convolution's weights from [fan_in][filters] to [filters][fan_in], and may round them.
void transpose_weights(Index fan_in, Index filters, Span weights, Span turned, bool as_bfloat16);

/// The reverse, for their gradient.
void transpose_weights_back(Index fan_in, Index filters, Span turned, bool is_bfloat16,
                            const GradientTarget& weights);

}  // namespace dusknet
