#include "compute/ops/normalization.h"

#include <algorithm>
#include <cmath>

#include "compute/cpu/channel_ops.h"
#include "compute/formulas/bfloat16.h"
#include "compute/launch/pack_kernels.h"
#include "compute/ops/epilogue_packs.h"

namespace dusknet {
namespace {

DUSKNET_PORTABLE float inverse_deviation(float variance, float epsilon) {
    return 1 / std::sqrt(variance + epsilon);
}

/// Sums d and d^2, where d is x minus the channel's first value. Subtracting that keeps the
/// variance accurate when the mean is large.
struct MeasureMoments {
    Index channels;
    float population;
    const float* x;
    float* mean;
    float* variance;

    bool can_pack() const {
        return all_suit_packs(x, mean, variance);
    }

    template <int n>
    DUSKNET_PORTABLE PackPair<n> term(Index row, Index channel) const {
        const Pack<n> d = load<n>(x + row * channels + channel) - load<n>(x + channel);
        return {d, d * d};
    }

    template <int n>
    DUSKNET_PORTABLE void finish(Index channel, const PackPair<n>& total) const {
        const Pack<n> offset = total.first / population;
        store(mean + channel, load<n>(x + channel) + offset);
        const auto spread = [](float mean_of_squares, float mean_of_terms) {
            // After an overflow, this is infinite with a fused multiply-add, but NaN without.
            const float difference = mean_of_squares - mean_of_terms * mean_of_terms;
            return std::isinf(mean_of_squares) ? mean_of_squares : std::max(difference, 0.0F);
        };
        store(variance + channel, each_lane(spread, total.second / population, offset));
    }
};

struct Fold {
    const float* scales;
    const float* biases;
    const float* mean;
    const float* variance;
    float* scale;
    float* shift;
    float epsilon;

    DUSKNET_PORTABLE void operator()(Index /*row*/, Index channel) const {
        scale[channel] = scales[channel] * inverse_deviation(variance[channel], epsilon);
        shift[channel] = biases[channel] - mean[channel] * scale[channel];
    }
};

struct FoldAndRoll {
    Fold fold;
    float population;
    float* rolling_mean;
    float* rolling_variance;

    DUSKNET_PORTABLE void operator()(Index row, Index channel) const {
        fold(row, channel);
        if (population > 1) {
            constexpr float pace = 0.1F;
            const float unbiased = fold.variance[channel] * population / (population - 1);
            rolling_mean[channel] += pace * (fold.mean[channel] - rolling_mean[channel]);
            rolling_variance[channel] += pace * (unbiased - rolling_variance[channel]);
        }
    }
};

/// Stores the gradients of scale and bias, and turns the sums into CentreGradient's coefficients.
struct ParameterGradients {
    Index channels;
    float population;
    const float* variance;
    float* sums;
    float* scale_gradient;
    float* bias_gradient;
    bool accumulate;
    float epsilon;

    DUSKNET_PORTABLE void operator()(Index /*row*/, Index channel) const {
        const float inverse = inverse_deviation(variance[channel], epsilon);
        float& sum = sums[channel];
        float& dot = sums[channels + channel];
        add_or_set(bias_gradient[channel], sum, accumulate);
        add_or_set(scale_gradient[channel], dot * inverse, accumulate);
        sum /= population;
        dot *= inverse * inverse / population;
    }
};

template <class Element>
struct Centre {
    Index channels;
    CentreGradient op;
    Element* result;

    bool can_pack() const {
        return all_suit_packs(op.epilogue, op.x, op.mean, op.offset, op.slope, op.gradient, result);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index c) const {
        const Index at = row * channels + c;
        const Pack<n> x = load<n>(op.x + at);
        const Pack<n> gradient = load<n>(op.gradient + at);
        const Pack<n> explained =
            load<n>(op.offset + c) + load<n>(op.slope + c) * (x - load<n>(op.mean + c));
        const Pack<n> activated = first_stage(op.epilogue, x, c);
        const Pack<n> inner = gradient * derivative_at_output(op.epilogue.activation, activated);
        store(result + at, load<n>(op.epilogue.scale + c) * (inner - explained));
    }
};

Fold fold(const Normalization& normalization, const Moments& moments, Span scale, Span shift) {
    return {normalization.scales.read(), normalization.biases.read(), moments.mean.read(),
            moments.variance.read(),     scale.overwrite(),           shift.overwrite(),
            normalization.epsilon};
}

}  // namespace

void measure_moments(Index rows, Index channels, Span x, const Moments& moments, Span workspace) {
    float* mean = moments.mean.overwrite();
    float* variance = moments.variance.overwrite();
    if (Gpu* gpu = x.device().gpu()) {
        sum_down_channels(
            *gpu, rows, channels,
            MeasureMoments{channels, static_cast<float>(rows), x.read(), mean, variance},
            workspace);
    } else {
        cpu::measure_moments(rows, channels, x.read(), mean, variance, workspace.overwrite());
    }
}

void fold_rolling_statistics(const Normalization& normalization, Span scale, Span shift) {
    for_each_cell(scale.device(), 1, normalization.channels,
                  fold(normalization, normalization.rolling, scale, shift));
}

void fold_batch_statistics(const Normalization& normalization, const Moments& batch,
                           Index population, Span scale, Span shift) {
    for_each_cell(
        scale.device(), 1, normalization.channels,
        FoldAndRoll{fold(normalization, batch, scale, shift), static_cast<float>(population),
                    normalization.rolling.mean.modify(), normalization.rolling.variance.modify()});
}

CentreGradient normalization_backward(const NormalizationBackward& operands) {
    Device& device = operands.x.device();
    const Index channels = operands.channels;
    float* sums = operands.sums.modify();
    for_each_cell(device, 1, channels,
                  ParameterGradients{channels, static_cast<float>(operands.rows),
                                     operands.batch.variance.read(), sums,
                                     operands.scale_gradient.open(), operands.bias_gradient.open(),
                                     operands.scale_gradient.accumulate, operands.epsilon});
    return {.epilogue = resolve(operands.epilogue),
            .x = operands.x.read(),
            .mean = operands.batch.mean.read(),
            .offset = sums,
            .slope = sums + channels,
            .gradient = operands.gradient.modify()};
}

void centre_gradient(Device& device, Index rows, Index channels, const CentreGradient& pass,
                     Span rounded) {
    Gpu* gpu = device.gpu();
    if (gpu == nullptr) {
        cpu::parallel_rows(rows, channels, [&](Range mine) {
            cpu::centre_gradient({mine, {0, channels}, channels}, pass);
        });
    } else if (rounded) {
        auto* result = reinterpret_cast<Bfloat16*>(rounded.overwrite());
        for_each_pack(*gpu, rows, channels, Centre<Bfloat16>{channels, pass, result});
    } else {
        for_each_pack(*gpu, rows, channels, Centre<float>{channels, pass, pass.gradient});
    }
}

}  // namespace dusknet
