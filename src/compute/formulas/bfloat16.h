#pragma once

#include <cstdint>
#include <cstring>

#include "compute/launch/portable.h"

namespace dusknet {

/// The upper half of a float: the same range, with 8 significant bits.
struct Bfloat16 {
    std::uint16_t bits;

    Bfloat16() = default;

    /// Rounds to the nearest, and a tie to the even one.
    DUSKNET_PORTABLE explicit Bfloat16(float value) {
        std::uint32_t whole = 0;
        memcpy(&whole, &value, sizeof whole);
        constexpr std::uint16_t not_a_number = 0x7fc0;  // rounding could make a NaN infinite
        const auto rounded = static_cast<std::uint16_t>((whole + 0x7fff + (whole >> 16 & 1)) >> 16);
        bits = value == value ? rounded : not_a_number;
    }

    DUSKNET_PORTABLE explicit operator float() const {
        const std::uint32_t whole = std::uint32_t{bits} << 16;
        float value = 0;
        memcpy(&value, &whole, sizeof value);
        return value;
    }
};

}  // namespace dusknet
