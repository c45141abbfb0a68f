#pragma once

// Pixels on their way from a file, or from a caller, to an Image.

#include "image/image.h"

namespace dusknet {

/// Grey, colour, and either with alpha. An image with more channels has bands.
constexpr Index most_colour_channels = 4;

/// Pixels as the file has them, laid out [height][width][channels]. Unless they are bands, one or
/// two channels are grey, and a second or fourth is alpha, by which the others are not multiplied.
struct Decoded {
    Pixels pixels;
    Shape shape;
    Shape full_shape;
    Index reduction = 1;   // each side is the full one divided by this, and rounded up
    int orientation = 1;   // as in EXIF
    bool is_deep = false;  // the levels are floats, on the file's own scale
    float white = 255;     // on that scale

    /// `Level` is float if the image is deep.
    template <class Level = std::uint8_t>
    Level* row(Index y) const {
        return reinterpret_cast<Level*>(pixels.get()) + y * shape.width * shape.channels;
    }
};

/// All zeros, so that no pixel is ever uninitialised.
Decoded blank_image(const Shape& shape);
Decoded blank_deep_image(const Shape& shape, float white);

/// Restores colours that have been multiplied by the last channel.
void divide_by_alpha(const Decoded& image);

/// Changes between grey and colour, and drops alpha or adds an opaque one.
void convert_channels(Decoded& image, Index channels);

/// Whether an orientation exchanges height and width.
constexpr bool lies_on_its_side(int orientation) {
    return orientation >= 5 && orientation <= 8;
}

/// Moves no pixel: the view's strides do the turning.
Image turn_upright(Decoded decoded);

/// With the weights of stb_image, which Darknet uses.
constexpr int grey_of(int red, int green, int blue) {
    return (77 * red + 150 * green + 29 * blue) >> 8;
}

constexpr float grey_of(float red, float green, float blue) {
    return (77 * red + 150 * green + 29 * blue) / 256;
}

}  // namespace dusknet
