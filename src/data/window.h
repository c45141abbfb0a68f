#pragma once

#include <optional>

#include "data/distortion.h"
#include "image/image.h"

namespace dusknet {

struct Interval {
    float begin;
    float end;

    float length() const {
        return end - begin;
    }

    float middle() const {
        return (begin + end) / 2;
    }
};

/// A rectangle in fractions of an image, which may reach beyond it. Any mirroring comes first.
struct ImageWindow {
    Interval across;
    Interval down;
    bool is_mirrored = false;
};

/// Stretches a window over an area of a network's input, by bilinear sampling. Both have the same
/// channels. Beyond the image lies `background`, or else the image's mean colour.
void draw_window(const ImageView& image, const ImageWindow& window, std::optional<float> background,
                 const Shape& input, const PixelArea& area, float* values);

}  // namespace dusknet
