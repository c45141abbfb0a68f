#pragma once

// Images of more than 8 bits or 4 channels made for tests, and their files' bytes.

#include "support/image_files.h"

namespace dusknet {

/// Levels laid out [height][width][channels].
struct DeepImage {
    Shape shape;
    Floats levels;

    ImageView view() const {
        return ImageView::deep(shape, levels.data());
    }
};

/// Grey, of 16x16 pixels, with a little noise and a square that is `warmth` above the background.
DeepImage thermal_image(float background, float warmth, Index seed);

// Of 16-bit grey.
std::string deep_png_bytes(const DeepImage& image);
std::string deep_pnm_bytes(const DeepImage& image);

/// A TIFF's page whose samples are bands, and not colours.
struct StackPage {
    DeepImage image;
    int bits;
    int sample_format = 1;  // unsigned integers
    int flags = 0;
    bool has_alpha = false;  // in the second of two samples
    std::string description{};
};

std::string stack_bytes(const std::vector<StackPage>& pages);

}  // namespace dusknet
