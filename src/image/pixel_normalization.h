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
        if (*this == PixelNormalization{}) {
            return;
        }
        // The compiler takes a run of whole pixels in vectors.
        constexpr Index run = 48;
        const bool has_runs = run % shape.channels == 0;
        std::array<float, run> means{};
        std::array<float, run> deviations{};
        for (Index i = 0; i < run; ++i) {
            means[i] = mean[slot_of(i % shape.channels)];
            deviations[i] = deviation[slot_of(i % shape.channels)];
        }
        float* const end = input + shape.size();
        for (; has_runs && end - input >= run; input += run) {
            for (Index i = 0; i < run; ++i) {
                input[i] = (input[i] - means[i]) / deviations[i];
            }
            for (Index i = 0; is_bgr && i < run; i += shape.channels) {
                std::swap(input[i], input[i + 2]);
            }
        }
        for (; input < end; input += shape.channels) {
            apply(input, shape.channels);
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
