#include "compute/gemm.h"
#include "compute/launch/pack_kernels.h"
#include "compute/ops/gpu_convolution.h"
#include "compute/ops/windows.h"

namespace dusknet {
namespace {

/// The matrix of windows has a row for each output pixel, laid out [groups][cells][group_channels].
struct WindowMatrix {
    SlidingWindow window;
    Divisor fan_in;
    Divisor group_channels;
    Index channels;  // of the input
    Index width;     // of the matrix

    explicit WindowMatrix(const ConvolutionShape& shape)
        : window(shape.input, shape.output, shape.window),
          fan_in(shape.fan_in()),
          group_channels(shape.group_channels()),
          channels(shape.input.channels),
          width(shape.groups * shape.fan_in()) {}
};

struct GatherWindows {
    WindowMatrix matrix;
    Index first_row;
    const float* x;
    float* windows;

    bool can_pack() const {
        return all_suit_packs(matrix.group_channels.value(), x, windows);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index column) const {
        const auto [group, in_group] = matrix.fan_in.divide(column);
        const auto [cell, in_cell] = matrix.group_channels.divide(in_group);
        const Index pixel = matrix.window.input_under(first_row + row, cell);
        const int channel = group * matrix.group_channels.value() + in_cell;
        store(windows + row * matrix.width + column,
              pixel < 0 ? Pack<n>{} : load<n>(x + pixel * matrix.channels + channel));
    }
};

/// col2im, the backward pass of GatherWindows. Each input sums its entries in the windows among
/// `rows`, so no two threads write the same value.
struct ScatterWindows {
    WindowMatrix matrix;
    Range rows;
    Index first_input;
    const float* windows;
    float* dx;
    Index first_unwritten;  // the first input pixel that holds no sum yet

    bool can_pack() const {
        return all_suit_packs(matrix.group_channels.value(), windows, dx);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index offset, Index channel) const {
        const Index pixel = first_input + offset;
        const auto [group, in_group] = matrix.group_channels.divide(channel);
        const int first_column = group * matrix.fan_in.value() + in_group;
        Pack<n> sum;
        matrix.window.for_each_window_over(pixel, [&](Index row, int cell) {
            const int column = first_column + cell * matrix.group_channels.value();
            if (row >= rows.begin && row < rows.end) {
                sum = sum + load<n>(windows + (row - rows.begin) * matrix.width + column);
            }
        });
        add_or_store(dx + pixel * matrix.channels + channel, sum, pixel < first_unwritten);
    }
};

class Im2col final : public UnpackedConvolution {
public:
    Im2col(Device& device, const ConvolutionShape& shape, Index batch, Precision precision,
           Index limit)
        : shape_(shape),
          precision_(precision),
          width_(shape.groups * shape.fan_in()),
          pointwise_(shape.is_pointwise()) {
        const Index rows = batch * shape.output.pixels();
        most_rows_ = pointwise_ ? rows : even_piece(rows, std::max<Index>(limit / width_, 1));
        workspace_size_ = std::max(pointwise_ ? 0 : aligned(most_rows_ * width_),
                                   channel_sums_workspace(device, rows, shape.output.channels));
    }

    std::string_view kernel_name() const override {
        return pointwise_ ? "gemm" : "im2col";
    }

    Index workspace_size() const override {
        return workspace_size_;
    }

    void forward(const ConvolutionForward& operands) const override {
        const Index filters = shape_.output.channels;
        const Index total = operands.batch * shape_.output.pixels();
        const Index in_group = shape_.group_filters();
        for (Index first = 0; first < total; first += most_rows_) {
            const Range rows{first, std::min(first + most_rows_, total)};
            gemm(false, false, rows.size(), in_group, shape_.fan_in(), 1,
                 gather(operands.x, rows, operands.workspace), width_, operands.weights, filters, 0,
                 operands.y.from(first * filters), filters, precision_, Zeros::few,
                 {shape_.groups, shape_.fan_in(), in_group, in_group});
        }
        apply_epilogue(total, filters, operands.y, operands.epilogue, operands.y);
        if (operands.moments.mean) {
            measure_moments(total, filters, operands.y, operands.moments, operands.workspace);
        }
    }

    void backward(const ConvolutionBackward& operands) const override {
        finish_dy(shape_, operands);
        const Index filters = shape_.output.channels;
        const Index total = operands.batch * shape_.output.pixels();
        const Index in_group = shape_.group_filters();
        const GradientTarget& dw = operands.weight_gradient;
        for (Index first = 0; first < total; first += most_rows_) {
            const Range rows{first, std::min(first + most_rows_, total)};
            const Span dy = operands.dy.from(first * filters);
            if (dw) {
                gemm(true, false, shape_.fan_in(), in_group, rows.size(), 1,
                     gather(operands.x, rows, operands.workspace), width_, dy, filters,
                     first == 0 ? dw.beta() : 1, dw.values, filters, precision_, Zeros::few,
                     {shape_.groups, shape_.fan_in(), in_group, in_group});
            }
            if (!operands.dx) {
                continue;
            }
            const GradientTarget windows =
                pointwise_ ? operands.dx : GradientTarget{operands.workspace};
            gemm(false, true, rows.size(), shape_.fan_in(), in_group, 1, dy, filters,
                 operands.weights, filters, windows.beta(), windows.values, width_, precision_,
                 Zeros::few, {shape_.groups, in_group, in_group, shape_.fan_in()});
            if (!pointwise_) {
                scatter(operands.workspace, rows, operands.dx);
            }
        }
    }

private:
    Span gather(Span x, Range rows, Span workspace) const {
        if (pointwise_) {
            return x;
        }
        for_each_pack(
            *x.device().gpu(), rows.size(), width_,
            GatherWindows{WindowMatrix(shape_), rows.begin, x.read(), workspace.overwrite()});
        return workspace;
    }

    /// Adds the windows of `rows` into dx, for every sample that they touch. The previous call may
    /// have written part of the first sample's sums already.
    void scatter(Span windows, Range rows, const GradientTarget& dx) const {
        const Index outputs = shape_.output.pixels();
        const Index inputs = shape_.input.pixels();
        const Range pixels{rows.begin / outputs * inputs, divide_up(rows.end, outputs) * inputs};
        const Index written = dx.accumulate ? pixels.end : divide_up(rows.begin, outputs) * inputs;
        for_each_pack(*windows.device().gpu(), pixels.size(), shape_.input.channels,
                      ScatterWindows{WindowMatrix(shape_), rows, pixels.begin, windows.read(),
                                     dx.values.modify_if(written > 0), written});
    }

    ConvolutionShape shape_;
    Precision precision_;
    Index width_;
    bool pointwise_;
    Index most_rows_;
    Index workspace_size_;
};

}  // namespace

std::unique_ptr<Convolution> plan_im2col(Device& device, const ConvolutionShape& shape, Index batch,
                                         Precision precision, Index limit) {
    return std::make_unique<Im2col>(device, shape, batch, precision, limit);
}

}  // namespace dusknet
