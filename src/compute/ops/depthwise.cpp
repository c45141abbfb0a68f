#include "compute/kernel.h"
#include "compute/ops/axpby.h"
#include "compute/ops/gpu_convolution.h"
#include "compute/ops/windows.h"

namespace dusknet {
namespace {

struct DepthwiseForward {
    ConvolutionShape shape;
    const float* x;
    const float* weights;
    RawEpilogue epilogue;
    float* y;

    DUSKNET_PORTABLE void operator()(Index row, Index channel) const {
        const Index channels = shape.input.channels;
        const Pixel pixel = pixel_at(shape.output, row);
        float sum = 0;
        for (Index cell = 0; cell < shape.window.cells(); ++cell) {
            const Index at = input_under(shape, pixel, cell);
            sum += at < 0 ? 0 : x[at + channel] * weights[cell * channels + channel];
        }
        y[row * channels + channel] = finish(epilogue, sum, row * channels + channel, channel);
    }
};

struct DepthwiseInputGradient {
    ConvolutionShape shape;
    const float* dy;
    const float* weights;
    float* dx;
    bool accumulate;

    DUSKNET_PORTABLE void operator()(Index pixel, Index channel) const {
        const Index channels = shape.input.channels;
        float sum = 0;
        for_each_window_over(shape, pixel_at(shape.input, pixel), [&](Index row, Index cell) {
            sum += dy[row * channels + channel] * weights[cell * channels + channel];
        });
        add_or_set(dx[pixel * channels + channel], sum, accumulate);
    }
};

/// Writes partial sums as [weights][slices].
struct DepthwiseWeightSlice {
    ConvolutionShape shape;
    Index rows;
    Index slices;
    const float* x;
    const float* dy;
    float* partial;

    DUSKNET_PORTABLE void operator()(Index slice, Index weight) const {
        const Index channels = shape.input.channels;
        const Index channel = weight % channels;
        float sum = 0;
        for (Index row = slice; row < rows; row += slices) {
            const Index at = input_under(shape, pixel_at(shape.output, row), weight / channels);
            sum += at < 0 ? 0 : x[at + channel] * dy[row * channels + channel];
        }
        partial[weight * slices + slice] = sum;
    }
};

class Depthwise final : public UnpackedConvolution {
public:
    Depthwise(Device& device, const ConvolutionShape& shape, Index batch) : shape_(shape) {
        const Index rows = batch * shape.output.pixels();
        workspace_size_ = std::max(channel_sums_workspace(device, rows, shape.weight_count()),
                                   channel_sums_workspace(device, rows, shape.output.channels));
    }

    std::string_view kernel_name() const override {
        return "depthwise";
    }

    Index workspace_size() const override {
        return workspace_size_;
    }

    void forward(const ConvolutionForward& operands) const override {
        const Index rows = operands.batch * shape_.output.pixels();
        for_each_cell(operands.y.device(), rows, shape_.output.channels,
                      DepthwiseForward{shape_, operands.x.read(), operands.weights.read(),
                                       resolve(operands.epilogue), operands.y.overwrite()});
        if (operands.moments.mean) {
            measure_moments(rows, shape_.output.channels, operands.y, operands.moments,
                            operands.workspace);
        }
    }

    void backward(const ConvolutionBackward& operands) const override {
        finish_dy(shape_, operands);
        Device& device = operands.dy.device();
        const Index rows = operands.batch * shape_.output.pixels();
        const Index slices = gpu_row_slices(rows, shape_.weight_count());
        const float* dy = operands.dy.read();
        if (operands.weight_gradient) {
            for_each_cell(device, slices, shape_.weight_count(),
                          DepthwiseWeightSlice{shape_, rows, slices, operands.x.read(), dy,
                                               operands.workspace.overwrite()});
            sum_each_row(shape_.weight_count(), slices, operands.workspace,
                         operands.weight_gradient);
        }
        if (operands.dx) {
            for_each_cell(device, operands.batch * shape_.input.pixels(), shape_.input.channels,
                          DepthwiseInputGradient{shape_, dy, operands.weights.read(),
                                                 operands.dx.open(), operands.dx.accumulate});
        }
    }

private:
    ConvolutionShape shape_;
    Index workspace_size_;
};

}  // namespace

std::unique_ptr<Convolution> plan_gpu_depthwise(Device& device, const ConvolutionShape& shape,
                                                Index batch) {
    return std::make_unique<Depthwise>(device, shape, batch);
}

}  // namespace dusknet
