#include "compute/ops/epilogue.h"

#include "compute/cpu/channel_ops.h"
#include "compute/formulas/bfloat16.h"
#include "compute/launch/pack_kernels.h"
#include "compute/ops/epilogue_packs.h"

namespace dusknet {
namespace {

template <class Element>
struct ApplyEpilogue {
    Index channels;
    const Element* x;
    RawEpilogue epilogue;
    float* y;

    bool can_pack() const {
        return all_suit_packs(x, epilogue, y);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index channel) const {
        const Index at = row * channels + channel;
        store(y + at, whole_epilogue(epilogue, load<n>(x + at), at, channel));
    }
};

/// Goes back through the epilogue and takes both sums in one pass. It reads and writes only the
/// tensors that this epilogue needs.
struct SumGradients {
    Index channels;
    RawEpilogueBackward op;
    float* sums;

    bool can_pack() const {
        return all_suit_packs(op.epilogue, op.x, op.mean, op.y, op.gradient, op.residual_gradient,
                              sums);
    }

    template <int n>
    DUSKNET_PORTABLE PackPair<n> term(Index row, Index channel) const {
        const Index at = row * channels + channel;
        const RawEpilogue& epilogue = op.epilogue;
        const bool has_final = epilogue.final_activation != Activation::linear;
        const bool goes_through_first =
            op.x == nullptr && epilogue.activation != Activation::linear;
        // All loads come before the stores, so that they can be under way together.
        Pack<n> gradient = load<n>(op.gradient + at);
        const Pack<n> x = op.x != nullptr ? load<n>(op.x + at) : 0;
        const Pack<n> y = has_final || goes_through_first ? load<n>(op.y + at) : 0;
        if (has_final) {
            gradient = gradient * derivative_at_output(epilogue.final_activation, y);
        }
        if (op.residual_gradient != nullptr) {
            add_or_store(op.residual_gradient + at, gradient, op.accumulate_residual);
        }
        if (goes_through_first) {
            gradient = gradient * derivative_at_output(epilogue.activation, y);
        }
        if (has_final || goes_through_first) {
            store(op.gradient + at, gradient);
        }
        if (op.x == nullptr) {
            return {gradient, 0};
        }
        const Pack<n> activated = first_stage(epilogue, x, channel);
        const Pack<n> inner = gradient * derivative_at_output(epilogue.activation, activated);
        return {inner, inner * (x - load<n>(op.mean + channel))};
    }

    template <int n>
    DUSKNET_PORTABLE void finish(Index channel, const PackPair<n>& total) const {
        store(sums + channel, total.first);
        store(sums + channels + channel, total.second);
    }
};

}  // namespace

RawEpilogue resolve(const Epilogue& epilogue) {
    return {epilogue.scale.read(), epilogue.shift.read(), epilogue.activation,
            epilogue.residual.read(), epilogue.final_activation};
}

void apply_epilogue(Index rows, Index channels, Span x, const Epilogue& epilogue, Span y) {
    const ApplyEpilogue<float> apply{channels, x.read(), resolve(epilogue), y.overwrite()};
    if (apply.x == apply.y && epilogue.is_empty()) {
        return;
    }
    if (Gpu* gpu = y.device().gpu()) {
        for_each_pack(*gpu, rows, channels, apply);
    } else {
        cpu::parallel_rows(rows, channels, [&](Range mine) {
            cpu::apply_epilogue({mine, {0, channels}, channels}, apply.x, apply.epilogue, apply.y);
        });
    }
}

void apply_epilogue_to_bfloat16(Index rows, Index channels, Span x, const Epilogue& epilogue,
                                Span y) {
    for_each_pack(*y.device().gpu(), rows, channels,
                  ApplyEpilogue<Bfloat16>{channels, reinterpret_cast<const Bfloat16*>(x.read()),
                                          resolve(epilogue), y.overwrite()});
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
    if (Gpu* gpu = sums.device().gpu()) {
        sum_down_channels(*gpu, rows, channels, SumGradients{channels, raw, sums.overwrite()},
                          workspace);
    } else {
        cpu::epilogue_backward(rows, channels, raw, sums.overwrite(), workspace.overwrite());
    }
}

Index channel_sums_workspace(Device& device, Index rows, Index channels) {
    if (device.gpu() == nullptr) {
        return cpu::ChannelSums::floats(cpu::workers_for_rows(rows, channels), channels);
    }
    return slice_sums_size(rows, channels);
}

}  // namespace dusknet
