#pragma once

#include "image/image.h"
#include "image/transform.h"

namespace dusknet {

constexpr float letterbox_grey = 0.5F;

/// Whether fit_image can turn one number of channels into the other.
constexpr bool channels_convert(Index from, Index to) {
    return from == to || (from == 1 && to == 3) || (from == 3 && to == 1);
}

/// Values from 0 to 1 as the nearest bytes.
std::uint8_t to_byte(float value);
std::vector<std::uint8_t> to_pixels(const std::vector<float>& values);

/// The height and width that an image is given, before it is centred in the target.
Shape resized_shape(const Shape& image, const Shape& target, const Framing& framing);

/// Where fit_image takes each point of an image.
Transform fitting_transform(const Shape& image, const Shape& target, const Framing& framing);

/// The inverse of fitting_transform(), for results. As in Darknet, it takes the image for exactly
/// centred, where margins of whole pixels may have moved it by half of one.
Transform transform_to_image(const Shape& image, const Shape& target, const Framing& framing);

/// Writes an image as a network's input: of shape `target`, from 0 to 1, in the order of memory.
void fit_image(const ImageView& image, const Shape& target, const Framing& framing, float* input,
               ResizeFilter filter = ResizeFilter::darknet);

/// Fits a decoded image, with the geometry of the full image even if it was decoded at a reduced
/// size.
void fit_image(const Image& image, const Shape& target, const Framing& framing, float* input,
               ResizeFilter filter = ResizeFilter::darknet);

/// Decodes a file, at a reduced size if the filter allows, and fits it. Returns its full upright
/// shape.
Shape load_fitted(const ImageFile& file, const Shape& target, const Framing& framing, float* input,
                  ResizeFilter filter = ResizeFilter::darknet, const LevelRanges& levels = {});

// The filters that fit_image() takes from antialias.cpp.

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

/// Resizes and places an image with Pillow's BICUBIC filter, and in its order: rows are resized
/// first, and each of the two passes ends in whole levels. Published classifiers notice even that
/// rounding. A deep image is not rounded.
void resize_bicubic(const Image& image, const Placement& place, const Shape& target, float* input);

}  // namespace dusknet
