#pragma once

#include "image/image.h"

namespace dusknet {

/// Where an image goes in a target. The margins are negative where it is cropped.
struct Placement {
    Shape resized;
    Index top;
    Index left;
};

/// Resizes an image with Pillow's BILINEAR filter, and places it in `input`, which has the shape
/// `target` and levels from 0 to 1. What sticks out is not computed, and what the image does not
/// cover is not written.
void resize_antialiased(const Image& image, const Placement& place, const Shape& target,
                        float* input);

/// The same with Pillow's BICUBIC filter, and in its order: rows are resized first, and each of the
/// two passes ends in whole levels. Published classifiers notice even that rounding. A deep
/// image is not rounded.
void resize_bicubic(const Image& image, const Placement& place, const Shape& target, float* input);

}  // namespace dusknet
