#pragma once

#include <string_view>

#include "compute/device.h"

namespace dusknet {

/// As a cfg spells it.
std::string_view name_of(Precision precision);

/// What a device computes in when it is asked for `wanted`: that, or float32 if it lacks it.
Precision precision_on(Device& device, Precision wanted);

/// The most that rounding to a precision changes a value, as a share of it.
constexpr double rounding_of(Precision precision) {
    switch (precision) {
        case Precision::tf32:
            return 0x1p-11;
        case Precision::bf16:
            return 0x1p-8;
        default:
            return 0x1p-24;
    }
}

/// How far two correct sums of products may differ, as a share of the largest of such sums. In
/// float32 it is the order of the additions that counts, and there may be a million of them.
constexpr double product_tolerance(Precision precision) {
    return std::max(8 * rounding_of(precision), 2e-4);
}

}  // namespace dusknet
