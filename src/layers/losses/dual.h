#pragma once

#include "compute/formulas/activation.h"
#include "compute/formulas/arithmetic.h"

namespace dusknet {

/// A number with its slope by one variable, which arithmetic carries along.
struct Dual {
    float value;
    float slope = 0;

    friend constexpr Dual operator+(Dual a, Dual b) {
        return {a.value + b.value, a.slope + b.slope};
    }

    friend constexpr Dual operator+(Dual a, float b) {
        return {a.value + b, a.slope};
    }

    friend constexpr Dual operator-(Dual a, Dual b) {
        return {a.value - b.value, a.slope - b.slope};
    }

    friend constexpr Dual operator*(Dual a, Dual b) {
        return {a.value * b.value, a.slope * b.value + a.value * b.slope};
    }

    friend constexpr Dual operator*(Dual a, float b) {
        return {a.value * b, a.slope * b};
    }

    friend constexpr Dual operator/(Dual a, Dual b) {
        return {a.value / b.value, (a.slope - a.value / b.value * b.slope) / b.value};
    }

    friend constexpr Dual abs(Dual a) {
        return a.value < 0 ? a * -1.0F : a;
    }

    friend DUSKNET_PORTABLE Dual sqrt(Dual a) {
        return {std::sqrt(a.value), a.slope / (2 * std::sqrt(a.value))};
    }

    friend DUSKNET_PORTABLE Dual exp(Dual a) {
        return {std::exp(a.value), a.slope * std::exp(a.value)};
    }

    friend DUSKNET_PORTABLE Dual log(Dual a) {
        return {std::log(a.value), a.slope / a.value};
    }

    friend DUSKNET_PORTABLE Dual atan2(Dual y, Dual x) {
        return {std::atan2(y.value, x.value), (y.slope * x.value - x.slope * y.value) /
                                                  (x.value * x.value + y.value * y.value + 1e-12F)};
    }
};

DUSKNET_PORTABLE inline Dual sine(Dual a) {
    return {sine(a.value), a.slope * cosine(a.value)};
}

DUSKNET_PORTABLE inline Dual cosine(Dual a) {
    return {cosine(a.value), -a.slope * sine(a.value)};
}

DUSKNET_PORTABLE inline Dual logistic_of(Dual a) {
    return {logistic_of(a.value), a.slope * logistic_of(a.value) * logistic_of(-a.value)};
}

}  // namespace dusknet
