// The activations that are not rectifiers, on vectors. Compiled once for each instruction set.

#include "compute/cpu/simd/each_target.h"

#if defined(DUSKNET_CURVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUSKNET_CURVES_INL_H
#undef DUSKNET_CURVES_INL_H
#else
#define DUSKNET_CURVES_INL_H
#endif

#include <numbers>

#include "compute/cpu/simd/vectors-inl.h"
#include "compute/formulas/activation.h"
// After the vector operations, which it needs.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {

/// The exponent is kept within the range of a float.
HWY_INLINE Vector bounded_exp(Vector x, float most = 87) {
    return hn::Exp(Floats{}, hn::Min(hn::Max(x, splat(-87)), splat(most)));
}

HWY_INLINE Vector logistic(Vector x) {
    return hn::Div(splat(1), hn::Add(splat(1), bounded_exp(hn::Neg(x))));
}

/// 2^x is the product of these.
struct PowerOfTwo {
    Vector of_whole;
    Vector of_fraction;
};

/// Takes half the instructions of an exponential, and its relative error is below 2e-7. x must be
/// from -127, which gives 0, to 127.
HWY_INLINE PowerOfTwo power_of_two(Vector x) {
    // Adding this rounds to a whole number, and leaves that plus 127 in the sum's lowest bits.
    const Vector rounder = splat(0x1.8p23F + 127);
    const Vector rounded = hn::Add(x, rounder);
    const Vector fraction = hn::Sub(x, hn::Sub(rounded, rounder));
    Vector series = splat(0.00132186725F);
    for (const float coefficient :
         {0.00967169794F, 0.0555089295F, 0.24022238F, 0.693146856F, 1.0F}) {
        series = hn::MulAdd(series, fraction, splat(coefficient));
    }
    const auto exponent = hn::ShiftLeft<23>(hn::BitCast(Integers{}, rounded));
    return {hn::BitCast(Floats{}, exponent), series};
}

/// `factor` times the logistic of x, for the activations that some networks apply to every value.
HWY_INLINE Vector quick_logistic(Vector x, Vector factor) {
    const Vector exponent = hn::Mul(x, splat(-std::numbers::log2e_v<float>));
    const PowerOfTwo power = power_of_two(hn::Min(hn::Max(exponent, splat(-126)), splat(126)));
    return hn::Div(factor, hn::MulAdd(power.of_fraction, power.of_whole, splat(1)));
}

HWY_INLINE Vector quick_logistic(Vector x) {
    return quick_logistic(x, splat(1));
}

/// swish and its like are x times one of these; see tangent_at().
struct Gate {
    Vector value;
    Vector slope;
};

constexpr bool is_gated(Activation activation) {
    return activation == Activation::swish || activation == Activation::mish ||
           activation == Activation::gelu || activation == Activation::exact_gelu ||
           activation == Activation::hard_swish;
}

HWY_INLINE Gate hard_sigmoid(Vector x) {
    return {hard_gate(x),
            hn::IfThenElseZero(hn::Le(hn::Abs(x), splat(3)), splat(hard_sigmoid_slope))};
}

/// The normal distribution function, to within 1e-7, by Abramowitz and Stegun's formula 26.2.17.
HWY_INLINE Gate normal_distribution(Vector x) {
    // The density is a power of 2, whose exponent takes in the factor of 1 / sqrt(2 pi).
    const Vector exponent =
        hn::MulAdd(hn::Mul(x, x), splat(-std::numbers::log2e_v<float> / 2), splat(-1.32574806F));
    const PowerOfTwo power = power_of_two(hn::Max(exponent, splat(-127)));
    const Vector density = hn::Mul(power.of_fraction, power.of_whole);
    const Vector t = hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.2316419F), splat(1)));
    Vector series = splat(1.330274429F);
    for (const float coefficient : {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F}) {
        series = hn::MulAdd(series, t, splat(coefficient));
    }
    const Vector tail = hn::Mul(hn::Mul(series, t), density);
    return {hn::IfThenElse(hn::Lt(x, zero()), tail, hn::Sub(splat(1), tail)), density};
}

HWY_INLINE Gate gate_at(Activation activation, Vector x) {
    if (activation == Activation::mish) {
        const Vector e = bounded_exp(x, mish_limit);
        const Vector n = hn::Mul(e, hn::Add(e, splat(2)));
        const Vector share = hn::Div(splat(1), hn::Add(n, splat(2)));
        return {hn::Mul(n, share),
                hn::Mul(hn::Mul(e, share), hn::Mul(hn::MulAdd(e, splat(4), splat(4)), share))};
    }
    if (activation == Activation::swish) {
        const Vector s = quick_logistic(x);
        return {s, hn::NegMulAdd(s, s, s)};
    }
    if (activation == Activation::hard_swish) {
        return hard_sigmoid(x);
    }
    if (activation == Activation::exact_gelu) {
        return normal_distribution(x);
    }
    const Vector cubic = hn::Mul(hn::Mul(x, x), splat(gelu_cubic));
    const Vector s = quick_logistic(hn::Mul(x, hn::Add(cubic, splat(gelu_linear))));
    return {s, hn::Mul(hn::NegMulAdd(s, s, s), hn::MulAdd(cubic, splat(3), splat(gelu_linear)))};
}

HWY_INLINE Vector exponential_unit(Vector x, float scale, float alpha) {
    const Vector below = hn::CallExpm1(Floats{}, hn::Min(hn::Max(x, splat(-87)), zero()));
    return hn::Mul(hn::IfThenElse(hn::Lt(x, zero()), hn::Mul(below, splat(alpha)), x),
                   splat(scale));
}

/// For the activations that are too rare to deserve vector code.
template <float Tangent::*part>
HWY_NOINLINE Vector lane_by_lane(Activation activation, Vector x) {
    float values[lanes];
    store(x, values);
    for (float& value : values) {
        value = tangent_at(activation, value).*part;
    }
    return load(values);
}

/// NaN stays NaN.
HWY_INLINE Vector curve(Activation activation, Vector x) {
    if (activation == Activation::swish) {
        return quick_logistic(x, x);
    }
    if (is_gated(activation)) {
        return hn::Mul(x, gate_at(activation, x).value);
    }
    const auto unless_nan = [&](Vector y) DUSKNET_LAMBDA {
        return hn::IfThenElse(hn::Eq(x, x), y, x);
    };
    switch (activation) {
        case Activation::logistic:
            return unless_nan(quick_logistic(x));
        case Activation::tanh:
            return unless_nan(hn::CallTanh(Floats{}, x));
        case Activation::relu6:
            return relu6(x);
        case Activation::hard_sigmoid:
            return unless_nan(hard_sigmoid(x).value);
        case Activation::ramp:
            return hn::MulAdd(x, splat(0.1F), hn::Max(x, zero()));
        case Activation::elu:
            return exponential_unit(x, 1, 1);
        case Activation::selu:
            return exponential_unit(x, selu_scale, selu_alpha);
        default:
            return lane_by_lane<&Tangent::value>(activation, x);
    }
}

/// The passes that take any activation would be far larger with each curve inlined.
[[maybe_unused]] static HWY_NOINLINE Vector curve_out_of_line(Activation activation, Vector x) {
    return curve(activation, x);
}

/// For the activations that have no derivative at their output.
HWY_INLINE Vector slope_at_input(Activation activation, Vector x) {
    if (activation == Activation::elu || activation == Activation::selu) {
        const bool scaled = activation == Activation::selu;
        const Vector below = hn::Mul(bounded_exp(x), splat(scaled ? selu_alpha : 1));
        return hn::Mul(hn::IfThenElse(hn::Lt(x, zero()), below, splat(1)),
                       splat(scaled ? selu_scale : 1));
    }
    if (activation == Activation::relu6) {
        return hn::IfThenElseZero(hn::And(hn::Ge(x, zero()), hn::Le(x, splat(6))), splat(1));
    }
    if (!is_gated(activation)) {
        return lane_by_lane<&Tangent::slope>(activation, x);
    }
    const Gate gate = gate_at(activation, x);
    return hn::MulAdd(x, gate.slope, gate.value);
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
