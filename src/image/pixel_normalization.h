#pragma once

#include <array>

#include "compute/shape.h"

namespace dusknet {

/// Takes pixels from levels between 0 and 1 to the values that a network was trained on.
struct PixelNormalization {
    static constexpr Index most_channels = 4;  // any further ones share the last one's values

    // In the image's order of channels, whatever `is_bgr` says.
    std::array<float, most_channels> mean{0, 0, 0, 0};
    std::array<float, most_channels> deviation{1, 1, 1, 1};

    bool is_bgr = false;  // the network takes blue first and red third

    bool operator==(const PixelNormalization&) const = default;

    /// Normalizes one pixel.
    constexpr void apply(float* pixel, Index channels) const {
        for (Index c = 0; c < channels; ++c) {
            pixel[c] = (pixel[c] - mean[slot_of(c)]) / deviation[slot_of(c)];
        }
        order_channels(pixel);
    }

    /// Normalizes a whole input.
    void apply(const Shape& shape, float* input) const {
        const bool is_wanted = *this != PixelNormalization{};
        const PixelNormalization own = *this;  // which the stores cannot change
        for (Index i = 0; is_wanted && shape.channels == 3 && i < shape.pixels(); ++i) {
            own.apply(input + 3 * i, 3);  // apart, so that the compiler unrolls it
        }
        for (Index i = 0; is_wanted && shape.channels != 3 && i < shape.pixels(); ++i) {
            apply(input + i * shape.channels, shape.channels);
        }
    }

    /// Turns an input back into levels, so that it can be shown.
    void undo(const Shape& shape, float* input) const {
        for (float* pixel = input; pixel < input + shape.size(); pixel += shape.channels) {
            order_channels(pixel);
            for (Index c = 0; c < shape.channels; ++c) {
                pixel[c] = pixel[c] * deviation[slot_of(c)] + mean[slot_of(c)];
            }
        }
    }

private:
    static constexpr Index slot_of(Index channel) {
        return channel < most_channels ? channel : most_channels - 1;
    }

    constexpr void order_channels(float* pixel) const {
        if (is_bgr) {
            const float first = pixel[0];
            pixel[0] = pixel[2];
            pixel[2] = first;
        }
    }
};

}  // namespace dusknet
