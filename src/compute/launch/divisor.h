#pragma once

#include <cstdint>

#include "compute/shape.h"

namespace dusknet {

/// The counts that a kernel may divide, such as the pixels of a pass, stay below this.
constexpr Index dividend_limit = Index{1} << 31;

/// The exponent of the least power of two that is at least `count`.
constexpr int bits_for(Index count) {
    int bits = 0;
    while ((Index{1} << bits) < count) {
        ++bits;
    }
    return bits;
}

/// Divides by a fixed number with a multiplication and a shift, by Granlund and Montgomery's
/// method. A GPU has no instruction for integer division, and takes dozens for one of 64 bits.
class Divisor {
public:
    struct Division {
        int quotient;
        int remainder;
    };

    /// From 1 to dividend_limit.
    constexpr explicit Divisor(Index divisor)
        : divisor_(static_cast<std::uint32_t>(divisor)),
          shift_(bits_for(divisor)),
          multiplier_(
              static_cast<std::uint32_t>((((Index{1} << shift_) - divisor) << 32) / divisor + 1)) {}

    /// `dividend` is from 0, and below dividend_limit.
    constexpr Division divide(Index dividend) const {
        const auto low = static_cast<std::uint32_t>(dividend);
        const auto high = static_cast<std::uint32_t>(std::uint64_t{low} * multiplier_ >> 32);
        const std::uint32_t quotient = (high + low) >> shift_;
        return {static_cast<int>(quotient), static_cast<int>(low - quotient * divisor_)};
    }

    constexpr int value() const {
        return static_cast<int>(divisor_);
    }

private:
    std::uint32_t divisor_;
    int shift_;
    std::uint32_t multiplier_;
};

/// Numbers the pixels of a batch, as pixel_at() does, in 32 bits and without dividing.
class PixelGrid {
public:
    struct Place {
        int sample;
        int y;
        int x;
    };

    constexpr explicit PixelGrid(const Shape& shape) : height_(shape.height), width_(shape.width) {}

    /// The pixel at row `row` when the batch is seen as a matrix of pixels by channels.
    constexpr Place place_of(Index row) const {
        const auto [line, x] = width_.divide(row);
        const auto [sample, y] = height_.divide(line);
        return {sample, y, x};
    }

    constexpr Index row_of(const Place& place) const {
        return (place.sample * height() + place.y) * width() + place.x;
    }

    constexpr int height() const {
        return height_.value();
    }

    constexpr int width() const {
        return width_.value();
    }

private:
    Divisor height_;
    Divisor width_;
};

}  // namespace dusknet
