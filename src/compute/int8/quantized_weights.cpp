#include "compute/int8/quantized_weights.h"

#include <array>
#include <cmath>

#include "compute/cpu/threads.h"

namespace dusknet {
namespace {

/// Weights of one sign may add up to this, since 255 times it still fits in 16 bits.
constexpr float greatest_safe_sum = 128;

constexpr float greatest_weight = 127;

/// The greatest total that weights of one sign reach, among those that share a 16-bit sum.
template <class Weight>
float greatest_shared_sum(std::span<const Weight> weights, Index run_length, Index steps) {
    float greatest = 0;
    for (Index run = 0; run < std::ssize(weights); run += run_length) {
        for (Index first = 0; first < run_length; first += steps * step_values) {
            std::array<float, 2> positive{};  // of the first and the second pair of each step
            std::array<float, 2> negative{};
            for (Index k = first; k < std::min(first + steps * step_values, run_length); ++k) {
                const auto weight = static_cast<float>(weights[run + k]);
                positive[k / 2 % 2] += std::max(weight, 0.0F);
                negative[k / 2 % 2] -= std::min(weight, 0.0F);
            }
            greatest = std::max({greatest, positive[0], positive[1], negative[0], negative[1]});
        }
    }
    return greatest;
}

/// Longer sums do not pay if they need much padding. Nor do they suit an image's few channels,
/// whose neighbouring weights are alike and would lose several bits.
Index wanted_summed_steps(const ConvolutionShape& shape) {
    constexpr Index least_channels = 8;
    const Index run = run_length_of(shape);
    const bool pads_little =
        2 * round_up(run, most_summed_steps * step_values) <= 3 * round_up(run, step_values);
    return shape.input.channels >= least_channels && pads_little ? most_summed_steps : 1;
}

/// Rounds one filter's weights, and returns its scale.
float round_filter(const ConvolutionShape& shape, std::span<const float> weights,
                   std::span<std::int8_t> rounded) {
    const auto shared_sum = [&]<class Weight>(std::span<const Weight> values) {
        return shape.is_depthwise()  // whose kernel works in 32 bits
                   ? 0
                   : greatest_shared_sum(values, run_length_of(shape), wanted_summed_steps(shape));
    };
    constexpr float least_scale = 1e-20F;  // for a filter of zeros
    float scale = std::max(shared_sum(weights) / greatest_safe_sum, least_scale);
    for (const float weight : weights) {
        scale = std::max(scale, std::abs(weight) / greatest_weight);
    }
    // Rounding may take a sum just past its limit.
    for (;; scale *= 1.01F) {
        std::transform(weights.begin(), weights.end(), rounded.begin(), [&](float weight) {
            return static_cast<std::int8_t>(std::lrint(weight / scale));
        });
        if (shared_sum(std::span<const std::int8_t>(rounded)) <= greatest_safe_sum) {
            return scale;
        }
    }
}

}  // namespace

bool suits_int8(const ConvolutionShape& shape) {
    constexpr Index greatest_depth = Index{1} << 15;  // at which a sum still fits in 32 bits
    return (shape.groups == 1 || shape.is_depthwise()) && shape.fan_in() <= greatest_depth;
}

Index run_length_of(const ConvolutionShape& shape) {
    const WindowAxis& x = shape.window.x;
    const bool has_gaps = x.dilation > 1 || shape.window.y.dilation > 1;
    return (has_gaps ? 1 : x.size) * shape.group_channels();
}

Index safe_summed_steps(const ConvolutionShape& shape, std::span<const std::int8_t> values) {
    for (const Index steps : {wanted_summed_steps(shape), Index{1}}) {
        if (greatest_shared_sum(values, run_length_of(shape), steps) <= greatest_safe_sum) {
            return steps;
        }
    }
    return 0;
}

QuantizedWeights quantize_weights(const ConvolutionShape& shape, std::span<const float> weights,
                                  std::span<const float> biases,
                                  std::span<const double> input_means) {
    const Index filters = shape.output.channels;
    const Index depth = shape.fan_in();
    QuantizedWeights result{std::vector<std::int8_t>(weights.size()), std::vector<float>(filters),
                            std::vector<float>(filters)};
    cpu::parallel_rows(filters, depth, [&](Range mine) {
        for (Index filter = mine.begin; filter < mine.end; ++filter) {
            const std::span<const float> exact = weights.subspan(filter * depth, depth);
            const std::span rounded = std::span(result.values).subspan(filter * depth, depth);
            const float scale = result.scales[filter] = round_filter(shape, exact, rounded);
            double bias = biases[filter];
            for (Index k = 0; k < depth; ++k) {
                const Index channel = shape.is_depthwise() ? filter : k % std::ssize(input_means);
                bias += (exact[k] - scale * static_cast<float>(rounded[k])) * input_means[channel];
            }
            result.biases[filter] = static_cast<float>(bias);
        }
    });
    result.summed_steps = safe_summed_steps(shape, result.values);
    return result;
}

}  // namespace dusknet
