#pragma once

// What augmentation has chosen for a classifier's sample, and what those choices do to a pixel.
// These are plain structs that any device can use; augment.h draws them.

#include "image/warp.h"

namespace dusknet {

/// In HSV: adds to the hue, in turns, and multiplies the saturation and the value.
struct ColourChange {
    bool is_wanted = false;
    float hue = 0;
    float saturation = 1;
    float exposure = 1;

    /// Changes a run of pixels. Grey ones, and those of more than four bands, change only in
    /// exposure.
    constexpr void apply(float* pixels, Index count, Index channels) const {
        for (Index i = 0; is_wanted && i < count; ++i) {
            float* pixel = pixels + i * channels;
            if (channels == 3 || channels == 4) {
                recolour(pixel);
                continue;
            }
            for (Index c = 0; c < (channels == 2 ? 1 : channels); ++c) {  // not alpha
                pixel[c] = std::min(pixel[c] * exposure, 1.0F);
            }
        }
    }

private:
    constexpr void recolour(float* rgb) const {
        const float most = std::max(std::max(rgb[0], rgb[1]), rgb[2]);
        const float chroma = most - std::min(std::min(rgb[0], rgb[1]), rgb[2]);
        float sixths = 0;  // the pixel's own hue, in sixths of a turn
        if (chroma > 0) {
            const int top = rgb[0] == most ? 0 : (rgb[1] == most ? 1 : 2);
            sixths =
                static_cast<float>(2 * top) + (rgb[(top + 1) % 3] - rgb[(top + 2) % 3]) / chroma;
        }
        for (int channel = 0; channel < 3; ++channel) {
            float place = sixths + 6 * hue + static_cast<float>(17 - 2 * channel);
            const int turns = static_cast<int>(place) / 6;
            place -= static_cast<float>(6 * turns);
            const float lack = within_unit(std::min(place, 4 - place));
            rgb[channel] = within_unit(exposure * (most - saturation * chroma * lack));
        }
    }

    static constexpr float within_unit(float value) {
        return std::min(std::max(value, 0.0F), 1.0F);
    }
};

/// The changes to one image. They apply in this order, with the input's PixelNormalization between
/// the colours and the cutout.
struct Distortion {
    Transform sources;  // in pixels, from the input to the image
    ColourChange colours;
    PixelArea cutout;  // becomes 0
};

/// How a distorted sample is mixed with another, which has a Distortion of its own.
struct Mixing {
    Index partner = -1;  // in the set; negative if there is none

    // Within the area, the partner's share of the input is `input_weight`. Mixup blends all of the
    // input, and CutMix replaces a part.
    PixelArea area{};
    float input_weight = 0;

    float target_weight = 0;
};

}  // namespace dusknet
