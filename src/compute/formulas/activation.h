#pragma once

#include <cmath>

#include "compute/launch/portable.h"
#include "compute/shape.h"

namespace dusknet {

/// The order matters: the predicates below test ranges of it.
enum class Activation {
    linear,
    relu,
    leaky,
    relie,

    logistic,
    tanh,

    loggy,
    ramp,
    elu,
    selu,
    relu6,
    hardtan,
    lhtan,
    plse,
    stair,
    swish,
    mish,
    hard_mish,
    gelu,
    exact_gelu,
    hard_sigmoid,
    hard_swish,

    normalize_channels,
    normalize_channels_softmax,
    normalize_channels_softmax_maxval
};

/// Whether the activation is max(x, slope * x), which is cheap enough to fuse into any kernel.
constexpr bool is_rectifier(Activation activation) {
    return activation <= Activation::relie;
}

/// What the activation leaves in its output.
constexpr Zeros zeros_after(Activation activation) {
    return activation == Activation::relu || activation == Activation::relu6 ? Zeros::many
                                                                             : Zeros::few;
}

/// Whether derivative_at_output() applies. To go back through the others, a layer keeps their
/// input.
constexpr bool has_derivative_at_output(Activation activation) {
    return activation <= Activation::tanh;
}

/// Whether each output depends on all of a pixel's channels. These have no place in an epilogue.
constexpr bool mixes_channels(Activation activation) {
    return activation >= Activation::normalize_channels;
}

/// A rectifier's slope below zero.
constexpr float negative_slope(Activation activation) {
    switch (activation) {
        case Activation::linear:
            return 1;
        case Activation::leaky:
            return 0.1F;
        case Activation::relie:
            return 0.01F;
        default:
            return 0;
    }
}

constexpr float selu_scale = 1.0507F;
constexpr float selu_alpha = 1.6732F;

/// gelu(x) = x * logistic(x * (gelu_linear + gelu_cubic * x * x)), which is its form with tanh.
constexpr float gelu_linear = 2 * 0.797885F;
constexpr float gelu_cubic = 2 * 0.035677F;

constexpr float inverse_root_2 = 0.70710678F;
constexpr float inverse_root_2_pi = 0.39894228F;

/// hard_sigmoid(x) = 1/2 + this * x, kept from 0 to 1.
constexpr float hard_sigmoid_slope = 1.0F / 6;

/// From here on, mish(x) is x to the last bit.
constexpr float mish_limit = 20;

/// A function's value and derivative at a point.
struct Tangent {
    float value;
    float slope;
};

DUSKNET_PORTABLE inline float logistic_of(float x) {
    return 1 / (1 + std::exp(-x));
}

/// `inside` from `low` to `high`, and continued with the slope `outside` beyond them.
constexpr Tangent three_lines(float x, float low, float high, Tangent inside, float outside) {
    const float nearest = x < low ? low : (x > high ? high : x);
    const float value = inside.value + inside.slope * nearest;
    return nearest == x ? Tangent{value, inside.slope}
                        : Tangent{value + outside * (x - nearest), outside};
}

/// x * gate, from the gate's tangent.
constexpr Tangent gated(float x, Tangent gate) {
    return {x * gate.value, gate.value + x * gate.slope};
}

/// For the activations from loggy to hard_swish. The others have code of their own.
DUSKNET_PORTABLE inline Tangent tangent_at(Activation activation, float x) {
    switch (activation) {
        case Activation::loggy: {
            const float s = logistic_of(x);
            return {2 * s - 1, 2 * s * (1 - s)};
        }
        case Activation::ramp:
            return gated(x, {x > 0 ? 1.1F : 0.1F, 0});
        case Activation::elu:
            return x >= 0 ? Tangent{x, 1} : Tangent{std::expm1(x), std::exp(x)};
        case Activation::selu:
            return x >= 0 ? Tangent{selu_scale * x, selu_scale}
                          : Tangent{selu_scale * selu_alpha * std::expm1(x),
                                    selu_scale * selu_alpha * std::exp(x)};
        case Activation::relu6:
            return three_lines(x, 0, 6, {0, 1}, 0);
        case Activation::hardtan:
            return three_lines(x, -1, 1, {0, 1}, 0);
        case Activation::lhtan:
            return three_lines(x, 0, 1, {0, 1}, 0.001F);
        case Activation::plse:
            return three_lines(x, -4, 4, {0.5F, 0.125F}, 0.01F);
        case Activation::stair: {
            const float step = std::floor(x / 2);
            const float rise = x - 2 * step - 1;
            return rise < 0 ? Tangent{step, 0} : Tangent{step + rise, 1};
        }
        case Activation::swish: {
            const float s = logistic_of(x);
            return gated(x, {s, s * (1 - s)});
        }
        case Activation::mish: {
            // tanh(log(1 + e)) = n / (n + 2)
            const float e = std::exp(x > mish_limit ? mish_limit : x);
            const float n = e * (e + 2);
            const float share = 1 / (n + 2);
            return gated(x, {n * share, 4 * e * share * (e + 1) * share});
        }
        case Activation::hard_mish:
            return gated(x, three_lines(x, -2, 0, {1, 0.5F}, 0));
        case Activation::gelu: {
            const float s = logistic_of(x * (gelu_linear + gelu_cubic * x * x));
            return gated(x, {s, s * (1 - s) * (gelu_linear + 3 * gelu_cubic * x * x)});
        }
        case Activation::exact_gelu:
            return gated(
                x, {std::erfc(-x * inverse_root_2) / 2, std::exp(-x * x / 2) * inverse_root_2_pi});
        case Activation::hard_sigmoid:
            return three_lines(x, -3, 3, {0.5F, hard_sigmoid_slope}, 0);
        case Activation::hard_swish:
            return gated(x, three_lines(x, -3, 3, {0.5F, hard_sigmoid_slope}, 0));
        case Activation::linear:
        case Activation::relu:
        case Activation::leaky:
        case Activation::relie:
        case Activation::logistic:
        case Activation::tanh:
        case Activation::normalize_channels:
        case Activation::normalize_channels_softmax:
        case Activation::normalize_channels_softmax_maxval:
            break;
    }
    return {NAN, NAN};
}

/// NaN stays NaN, so that a run that diverges shows it in the loss.
DUSKNET_PORTABLE inline float activate(Activation activation, float x) {
    if (is_rectifier(activation)) {
        return x > 0 ? x : negative_slope(activation) * x;
    }
    if (activation == Activation::logistic) {
        return logistic_of(x);
    }
    return activation == Activation::tanh ? std::tanh(x) : tangent_at(activation, x).value;
}

/// The derivative at the point where the activation gives `y`.
constexpr float derivative_at_output(Activation activation, float y) {
    switch (activation) {
        case Activation::logistic:
            return y * (1 - y);
        case Activation::tanh:
            return 1 - y * y;
        default:
            return y > 0 ? 1 : negative_slope(activation);
    }
}

}  // namespace dusknet
