#include "compute/convolution.h"

#include "compute/cpu/convolution/plan.h"
#include "compute/gpu/cudnn_convolution.h"
#include "compute/ops/gpu_convolution.h"

namespace dusknet {

std::unique_ptr<Convolution> plan_convolution(Device& device, const ConvolutionShape& shape,
                                              Index batch, Mode mode, Precision precision) {
    if (Gpu* gpu = device.gpu()) {
        if (shape.is_depthwise() && !gpu->is_plain()) {
            return plan_gpu_depthwise(device, shape, batch);
        }
        return plan_cudnn_convolution(*gpu, shape, batch, mode, precision,
                                      plan_im2col(device, shape, batch, precision));
    }
    return cpu::plan_convolution(shape, batch, mode, precision);
}

std::unique_ptr<ConvolutionChain> plan_chain(Device& device,
                                             std::span<const Convolution* const> convolutions,
                                             Index batch) {
    return device.gpu() != nullptr ? nullptr : cpu::plan_chain(convolutions, batch);
}

}  // namespace dusknet
