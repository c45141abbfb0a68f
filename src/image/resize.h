#pragma once

#include "image/image.h"

namespace dusknet {

/// How an image of another size is fitted to the network's input.
enum class Resize { crop, stretch, letterbox };

enum class ResizeFilter {
    darknet,      // bilinear between two pixels, with the corner pixels aligned
    antialiased,  // Pillow's BILINEAR: a triangle that widens to take in every pixel
    bicubic,      // Pillow's BICUBIC, with its rounding to whole levels
};

/// The centre crop on which many published classifiers are evaluated.
struct CentreCrop {
    double fraction = 1;  // of each side of the resized image that the target keeps

    /// If an odd number of pixels is cut off, torchvision rounds the half of it that goes before
    /// the target to an even number. Others round it down.
    bool rounds_to_even = false;
};

/// The size and the place that an image takes in a target.
struct Framing {
    Resize rule;
    CentreCrop crop;

    Framing(Resize rule, CentreCrop crop = {}) : rule(rule), crop(crop) {}

    /// The target's pixels that come before the image along one side; negative if it is cropped.
    Index margin(Index resized, Index target) const;
};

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

/// Writes an image as a network's input: of shape `target`, from 0 to 1, in the order of memory.
void fit_image(const ImageView& image, const Shape& target, const Framing& framing, float* input,
               ResizeFilter filter = ResizeFilter::darknet);

/// The same, with the geometry of the full image even if it was decoded at a reduced size.
void fit_image(const Image& image, const Shape& target, const Framing& framing, float* input,
               ResizeFilter filter = ResizeFilter::darknet);

/// Decodes a file, at a reduced size if the filter allows, and fits it. Returns its full upright
/// shape.
Shape load_fitted(const ImageFile& file, const Shape& target, const Framing& framing, float* input,
                  ResizeFilter filter = ResizeFilter::darknet, const LevelRanges& levels = {});

}  // namespace dusknet
