#pragma once

// The functions of [elementwise], and their derivatives.

#include <cmath>
#include <numbers>

#include "compute/launch/portable.h"

namespace dusknet {

/// A function of a, of a and b from `add` on, and of a, b and c from `where` on.
enum class Arithmetic {
    copy,
    detach,
    abs,
    sign,
    floor,
    ceil,
    round,
    sqrt,
    reciprocal,
    exp,
    log,
    sin,
    cos,
    erf,
    softplus,
    add,
    subtract,
    multiply,
    divide,
    power,
    minimum,
    maximum,
    modulo,
    equal,
    less,
    greater,
    logit,  // of a in [0, 1], with a and 1 - a kept from falling below b
    where,
    clamp
};

constexpr int operand_count(Arithmetic op) {
    return op < Arithmetic::add ? 1 : op < Arithmetic::where ? 2 : 3;
}

constexpr float one_if(bool holds) {
    return holds ? 1 : 0;
}

constexpr float within(float x, float least, float most) {
    const float raised = x < least ? least : x;
    return raised > most ? most : raised;
}

/// ln(1 + e^x)
DUSKNET_PORTABLE inline float softplus_of(float x) {
    return (x > 0 ? x : 0) + std::log1p(std::exp(-std::fabs(x)));
}

// CUDA's own sine and cosine need a stack for huge angles, and those of half turns don't.
#ifdef __CUDA_ARCH__
DUSKNET_PORTABLE inline float sine(float angle) {
    return static_cast<float>(sinpi(angle * std::numbers::inv_pi));
}

DUSKNET_PORTABLE inline float cosine(float angle) {
    return static_cast<float>(cospi(angle * std::numbers::inv_pi));
}
#else
DUSKNET_PORTABLE inline float sine(float angle) {
    return std::sin(angle);
}

DUSKNET_PORTABLE inline float cosine(float angle) {
    return std::cos(angle);
}
#endif

DUSKNET_PORTABLE inline float result_of(Arithmetic op, float a, float b, float c) {
    // clang-format off
    switch (op) {
        case Arithmetic::copy:
        case Arithmetic::detach:     return a;
        case Arithmetic::abs:        return std::fabs(a);
        case Arithmetic::sign:       return one_if(a > 0) - one_if(a < 0);
        case Arithmetic::floor:      return std::floor(a);
        case Arithmetic::ceil:       return std::ceil(a);
        case Arithmetic::round:      return std::rint(a);
        case Arithmetic::sqrt:       return std::sqrt(a);
        case Arithmetic::reciprocal: return 1 / a;
        case Arithmetic::exp:        return std::exp(a);
        case Arithmetic::log:        return std::log(a);
        case Arithmetic::sin:        return sine(a);
        case Arithmetic::cos:        return cosine(a);
        case Arithmetic::erf:        return std::erf(a);
        case Arithmetic::softplus:   return softplus_of(a);
        case Arithmetic::add:        return a + b;
        case Arithmetic::subtract:   return a - b;
        case Arithmetic::multiply:   return a * b;
        case Arithmetic::divide:     return a / b;
        case Arithmetic::power:      return b == 2 ? a * a : std::pow(a, b);
        case Arithmetic::minimum:    return b < a ? b : a;
        case Arithmetic::maximum:    return b > a ? b : a;
        case Arithmetic::modulo:     return a - b * std::floor(a / b);
        case Arithmetic::equal:      return one_if(a == b);
        case Arithmetic::less:       return one_if(a < b);
        case Arithmetic::greater:    return one_if(a > b);
        case Arithmetic::logit:      return std::log(within(a, b, 1) / within(1 - a, b, 1));
        case Arithmetic::where:      return a != 0 ? b : c;
        case Arithmetic::clamp:      return within(a, b, c);
    }
    // clang-format on
    return 0;
}

/// The derivative by a. Steps count as flat.
DUSKNET_PORTABLE inline float slope_by_first(Arithmetic op, float a, float b, float c) {
    // clang-format off
    switch (op) {
        case Arithmetic::copy:
        case Arithmetic::add:
        case Arithmetic::subtract:
        case Arithmetic::modulo:     return 1;
        case Arithmetic::abs:        return one_if(a > 0) - one_if(a < 0);
        case Arithmetic::sqrt:       return 0.5F / std::sqrt(a);
        case Arithmetic::reciprocal: return -1 / (a * a);
        case Arithmetic::exp:        return std::exp(a);
        case Arithmetic::log:        return 1 / a;
        case Arithmetic::sin:        return cosine(a);
        case Arithmetic::cos:        return -sine(a);
        case Arithmetic::erf:        return 2 * std::numbers::inv_sqrtpi_v<float> * std::exp(-a * a);
        case Arithmetic::softplus:   return 1 / (1 + std::exp(-a));
        case Arithmetic::multiply:   return b;
        case Arithmetic::divide:     return 1 / b;
        case Arithmetic::power:      return b == 0 ? 0 : b * std::pow(a, b - 1);
        case Arithmetic::minimum:    return one_if(a <= b);
        case Arithmetic::maximum:    return one_if(a >= b);
        case Arithmetic::logit:      return (a >= b && a <= 1 ? 1 / a : 0) + (1 - a >= b && a >= 0 ? 1 / (1 - a) : 0);
        case Arithmetic::clamp:      return one_if(a >= b && a <= c);
        default:                     return 0;
    }
    // clang-format on
}

/// The derivative by operand 0, 1 or 2. The bounds of `logit` and `clamp` count as constants.
DUSKNET_PORTABLE inline float slope_of(Arithmetic op, int operand, float a, float b, float c) {
    if (operand == 0) {
        return slope_by_first(op, a, b, c);
    }
    // clang-format off
    switch (op) {
        case Arithmetic::add:      return 1;
        case Arithmetic::subtract: return -1;
        case Arithmetic::multiply: return a;
        case Arithmetic::divide:   return -a / b / b;
        case Arithmetic::power:    return a > 0 ? std::pow(a, b) * std::log(a) : 0;
        case Arithmetic::minimum:  return one_if(b < a);
        case Arithmetic::maximum:  return one_if(b > a);
        case Arithmetic::modulo:   return -std::floor(a / b);
        case Arithmetic::where:    return one_if((a != 0) == (operand == 1));
        default:                   return 0;
    }
    // clang-format on
}

}  // namespace dusknet
