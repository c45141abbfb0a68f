#include "compute/launch/pack_kernels.h"
#include "compute/ops/epilogue_packs.h"
#include "compute/ops/gpu_convolution.h"
#include "compute/ops/windows.h"

namespace dusknet {
namespace {

struct DepthwiseForward {
    SlidingWindow window;
    Index channels;
    const float* x;
    const float* weights;
    RawEpilogue epilogue;
    float* y;

    bool can_pack() const {
        return all_suit_packs(x, weights, epilogue, y);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index channel) const {
        Pack<n> sum;
        window.for_each_input_under(row, [&](Index pixel, int cell) {
            sum = sum + load<n>(x + pixel * channels + channel) *
                            load<n>(weights + cell * channels + channel);
        });
        const Index at = row * channels + channel;
        store(y + at, whole_epilogue(epilogue, sum, at, channel));
    }
};

struct DepthwiseInputGradient {
    SlidingWindow window;
    Index channels;
    const float* dy;
    const float* weights;
    float* dx;
    bool accumulate;

    bool can_pack() const {
        return all_suit_packs(dy, weights, dx);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index pixel, Index channel) const {
        Pack<n> sum;
        window.for_each_window_over(pixel, [&](Index row, int cell) {
            sum = sum + load<n>(dy + row * channels + channel) *
                            load<n>(weights + cell * channels + channel);
        });
        add_or_store(dx + pixel * channels + channel, sum, accumulate);
    }
};

/// Has a sum down the output's pixels for each weight.
struct DepthwiseWeightGradient {
    SlidingWindow window;
    Divisor channels;
    const float* x;
    const float* dy;
    float* dw;
    bool accumulate;

    bool can_pack() const {
        return all_suit_packs(channels.value(), x, dy, dw);
    }

    template <int n>
    DUSKNET_PORTABLE Pack<n> term(Index row, Index weight) const {
        const auto [cell, channel] = channels.divide(weight);
        const Index pixel = window.input_under(row, cell);
        if (pixel < 0) {
            return 0;
        }
        return load<n>(x + pixel * channels.value() + channel) *
               load<n>(dy + row * channels.value() + channel);
    }

    template <int n>
    DUSKNET_PORTABLE void finish(Index weight, Pack<n> total) const {
        add_or_store(dw + weight, total, accumulate);
    }
};

class Depthwise final : public UnpackedConvolution {
public:
    Depthwise(Device& device, const ConvolutionShape& shape, Index batch)
        : gpu_(*device.gpu()), shape_(shape), window_(shape.input, shape.output, shape.window) {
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
        for_each_pack(gpu_, rows, shape_.output.channels,
                      DepthwiseForward{window_, shape_.output.channels, operands.x.read(),
                                       operands.weights.read(), resolve(operands.epilogue),
                                       operands.y.overwrite()});
        if (operands.moments.mean) {
            measure_moments(rows, shape_.output.channels, operands.y, operands.moments,
                            operands.workspace);
        }
    }

    void backward(const ConvolutionBackward& operands) const override {
        finish_dy(shape_, operands);
        const Index channels = shape_.input.channels;
        const float* dy = operands.dy.read();
        if (const GradientTarget& dw = operands.weight_gradient) {
            sum_down_channels(gpu_, operands.batch * shape_.output.pixels(), shape_.weight_count(),
                              DepthwiseWeightGradient{window_, Divisor(channels), operands.x.read(),
                                                      dy, dw.open(), dw.accumulate},
                              operands.workspace);
        }
        if (const GradientTarget& dx = operands.dx) {
            for_each_pack(gpu_, operands.batch * shape_.input.pixels(), channels,
                          DepthwiseInputGradient{window_, channels, dy, operands.weights.read(),
                                                 dx.open(), dx.accumulate});
        }
    }

private:
    Gpu& gpu_;
    ConvolutionShape shape_;
    SlidingWindow window_;
    Index workspace_size_;
};

}  // namespace

std::unique_ptr<Convolution> plan_gpu_depthwise(Device& device, const ConvolutionShape& shape,
                                                Index batch) {
    return std::make_unique<Depthwise>(device, shape, batch);
}

}  // namespace dusknet
