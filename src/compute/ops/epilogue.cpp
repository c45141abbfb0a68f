#include "compute/ops/epilogue.h"

#include "compute/cpu/channel_ops.h"
#include "compute/kernel.h"
#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

struct ApplyEpilogue {
    Index channels;
    const float* x;
    RawEpilogue epilogue;
    float* y;

    DUSKNET_PORTABLE void operator()(Index row, Index channel) const {
        const Index at = row * channels + channel;
        y[at] = finish(epilogue, x[at], at, channel);
    }
};

/// Writes partial sums as [2][channels][slices].
struct BackwardSlice {
    Index rows;
    Index channels;
    Index slices;
    RawEpilogueBackward op;
    float* partial;

    DUSKNET_PORTABLE void operator()(Index slice, Index channel) const {
        float sum = 0;
        float dot = 0;
        for (Index row = slice; row < rows; row += slices) {
            const Index at = row * channels + channel;
            float gradient = op.gradient[at];
            if (op.epilogue.final_activation != Activation::linear) {
                gradient *= derivative_at_output(op.epilogue.final_activation, op.y[at]);
            }
            if (op.residual_gradient != nullptr) {
                add_or_set(op.residual_gradient[at], gradient, op.accumulate_residual);
            }
            const bool has_x = op.x != nullptr;
            const float activated = has_x ? first_stage(op.epilogue, op.x[at], channel) : op.y[at];
            const float inner = gradient * derivative_at_output(op.epilogue.activation, activated);
            op.gradient[at] = has_x ? gradient : inner;
            sum += inner;
            dot += has_x ? inner * (op.x[at] - op.mean[channel]) : 0;
        }
        partial[channel * slices + slice] = sum;
        partial[(channels + channel) * slices + slice] = dot;
    }
};

}  // namespace

RawEpilogue resolve(const Epilogue& epilogue) {
    return {epilogue.scale.read(), epilogue.shift.read(), epilogue.activation,
            epilogue.residual.read(), epilogue.final_activation};
}

void apply_epilogue(Index rows, Index channels, Span x, const Epilogue& epilogue, Span y) {
    const ApplyEpilogue apply{channels, x.read(), resolve(epilogue), y.overwrite()};
    if (apply.x == apply.y && epilogue.is_empty()) {
        return;
    }
    if (y.device().gpu() == nullptr) {
        cpu::apply_epilogue(rows, channels, apply.x, apply.epilogue, apply.y);
        return;
    }
    for_each_cell(y.device(), rows, channels, apply);
}

void epilogue_backward(const EpilogueBackward& operands, Span sums, Span workspace) {
    const Index rows = operands.rows;
    const Index channels = operands.channels;
    const RawEpilogueBackward raw{resolve(operands.epilogue),
                                  operands.x.read(),
                                  operands.mean.read(),
                                  operands.y.read(),
                                  operands.gradient.modify(),
                                  operands.residual_gradient.open(),
                                  operands.residual_gradient.accumulate};
    Device& device = sums.device();
    float* partial = workspace.overwrite();
    if (device.gpu() == nullptr) {
        cpu::epilogue_backward(rows, channels, raw, sums.overwrite(), partial);
        return;
    }
    const Index slices = gpu_row_slices(rows, channels);
    for_each_cell(device, slices, channels, BackwardSlice{rows, channels, slices, raw, partial});
    sum_each_row(2 * channels, slices, workspace, {sums});
}

Index channel_sums_workspace(Device& device, Index rows, Index channels) {
    if (device.gpu() == nullptr) {
        return cpu::ChannelSums::floats(cpu::workers_for_rows(rows, channels), channels);
    }
    return aligned(2 * channels * gpu_row_slices(rows, channels));
}

Index gpu_row_slices(Index rows, Index channels) {
    constexpr Index threads_that_fill_a_gpu = Index{1} << 18;
    constexpr Index least_rows_in_slice = 4;
    return std::min(divide_up(rows, least_rows_in_slice),
                    divide_up(threads_that_fill_a_gpu, channels));
}

}  // namespace dusknet
