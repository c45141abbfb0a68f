#include "compute/ops/layer_norm.h"

#include <cmath>

#include "compute/cpu/channel_ops.h"
#include "compute/cpu/simd/layer_norm.h"
#include "compute/launch/pack_kernels.h"

namespace dusknet {
namespace {

struct RowMean {
    using Value = Sum;
    RawLayerNorm op;

    DUSKNET_PORTABLE Sum term(Index row, Index channel) const {
        return {op.x[row * op.channels + channel]};
    }

    DUSKNET_PORTABLE void finish(Index row, Sum total) const {
        op.moments[2 * row] = op.centres ? total.value / static_cast<float>(op.channels) : 0;
    }
};

struct RowSpread {
    using Value = Sum;
    RawLayerNorm op;

    DUSKNET_PORTABLE Sum term(Index row, Index channel) const {
        const float centred = op.x[row * op.channels + channel] - op.moments[2 * row];
        return {centred * centred};
    }

    DUSKNET_PORTABLE void finish(Index row, Sum total) const {
        op.moments[2 * row + 1] =
            1 / std::sqrt(total.value / static_cast<float>(op.channels) + op.epsilon);
    }
};

/// x with its row's mean taken away, and divided by its row's deviation.
template <int n, class Operands>
DUSKNET_PORTABLE Pack<n> standardized(const Operands& op, Index row, Index channel) {
    return (load<n>(op.x + row * op.channels + channel) - op.moments[2 * row]) *
           op.moments[2 * row + 1];
}

struct NormalizeRows {
    RawLayerNorm op;

    bool can_pack() const {
        return all_suit_packs(op.x, op.scales, op.biases, op.y);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index channel) const {
        store(op.y + row * op.channels + channel,
              standardized<n>(op, row, channel) * load<n>(op.scales + channel) +
                  load<n>(op.biases + channel));
    }
};

struct SumNormGradients {
    RawLayerNormBackward op;
    float* sums;

    bool can_pack() const {
        return all_suit_packs(op.x, op.dy, sums);
    }

    template <int n>
    DUSKNET_PORTABLE PackPair<n> term(Index row, Index channel) const {
        const Pack<n> dy = load<n>(op.dy + row * op.channels + channel);
        return {dy, dy * standardized<n>(op, row, channel)};
    }

    template <int n>
    DUSKNET_PORTABLE void finish(Index channel, const PackPair<n>& total) const {
        store(sums + channel, total.first);
        store(sums + op.channels + channel, total.second);
    }
};

/// With g the gradient of the standardized x: each row's means of g, and of g times that x.
struct RowGradientMeans {
    using Value = PackPair<1>;
    RawLayerNormBackward op;
    float* means;

    DUSKNET_PORTABLE Value term(Index row, Index channel) const {
        const Pack<1> g = op.dy[row * op.channels + channel] * op.scales[channel];
        return {g, g * standardized<1>(op, row, channel)};
    }

    DUSKNET_PORTABLE void finish(Index row, const Value& total) const {
        store(means + 2 * row,
              total.first * (op.centres ? 1 / static_cast<float>(op.channels) : 0));
        store(means + 2 * row + 1, total.second / static_cast<float>(op.channels));
    }
};

struct BackThroughRows {
    RawLayerNormBackward op;
    const float* means;

    bool can_pack() const {
        return all_suit_packs(op.x, op.scales, op.dy, op.dx);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index channel) const {
        const Index at = row * op.channels + channel;
        const Pack<n> g = load<n>(op.dy + at) * load<n>(op.scales + channel);
        const Pack<n> explained =
            standardized<n>(op, row, channel) * means[2 * row + 1] + means[2 * row];
        add_or_store(op.dx + at, (g - explained) * op.moments[2 * row + 1], op.accumulate);
    }
};

}  // namespace

void layer_norm(Index rows, const LayerNormOf<Span, Span>& operands) {
    const RawLayerNorm op{operands.channels,
                          operands.epsilon,
                          operands.x.read(),
                          operands.scales.read(),
                          operands.biases.read(),
                          operands.y.overwrite(),
                          operands.moments.overwrite(),
                          operands.centres};
    Gpu* gpu = operands.y.device().gpu();
    if (gpu == nullptr) {
        cpu::parallel_rows(rows, op.channels, [&](Range mine) { cpu::normalize_rows(mine, op); });
        return;
    }
    reduce_rows(*gpu, rows, op.channels, RowMean{op});
    reduce_rows(*gpu, rows, op.channels, RowSpread{op});
    for_each_pack(*gpu, rows, op.channels, NormalizeRows{op});
}

void layer_norm_backward(Index rows, const LayerNormBackwardOf<Span, Span>& operands, Span sums,
                         Span workspace) {
    const RawLayerNormBackward op{
        operands.channels,       operands.x.read(),  operands.scales.read(),
        operands.moments.read(), operands.dy.read(), operands.dx.modify_if(operands.accumulate),
        operands.accumulate,     operands.centres};
    Gpu* gpu = sums.device().gpu();
    if (gpu == nullptr) {
        cpu::layer_norm_backward(rows, op, sums.overwrite(), workspace.overwrite());
        return;
    }
    sum_down_channels(*gpu, rows, op.channels, SumNormGradients{op, sums.overwrite()}, workspace);
    if (op.dx != nullptr) {
        reduce_rows(*gpu, rows, op.channels, RowGradientMeans{op, workspace.overwrite()});
        for_each_pack(*gpu, rows, op.channels, BackThroughRows{op, workspace.read()});
    }
}

Index layer_norm_workspace(Device& device, Index rows, Index channels) {
    return std::max(channel_sums_workspace(device, rows, channels), 2 * rows);
}

}  // namespace dusknet
