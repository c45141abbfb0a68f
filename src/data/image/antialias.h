#pragma once

#include "data/image/image.h"

namespace dusknet {

/// Resizes an image to the height and width of `resized` with Pillow's BILINEAR filter, and centres
/// that in `input`, which has the shape `target` and levels from 0 to 1. What sticks out is not
/// computed, and what the image does not cover is not written.
void resize_antialiased(const Image& image, const Shape& resized, const Shape& target,
                        float* input);

}  // namespace dusknet
