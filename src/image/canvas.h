#pragma once

#include <array>

#include "image/image.h"
#include "image/polygon.h"

namespace dusknet {

using Colour = std::array<std::uint8_t, 3>;

/// A class's colour. It is light enough for black text, and neighbouring classes get hues far
/// apart.
Colour colour_of(Index number);

/// An RGB picture to draw rectangles and text on. What falls outside it is left out.
class Canvas {
public:
    /// The font's measures at scale 1, in pixels.
    static constexpr Index line_height = 12;
    static Index text_width(std::string text);

    /// The text, cut and ended with two dots if it is wider than `width`.
    static std::string shortened_to(Index width, std::string text);

    /// A copy of an image of three channels.
    explicit Canvas(const ImageView& image)
        : shape_(image.shape), pixels_(image.interleaved_copy()) {}

    Canvas(Index height, Index width, Colour background);

    /// Takes over pixels that are [y][x][channel].
    Canvas(const Shape& shape, std::vector<std::uint8_t> pixels)
        : shape_(shape), pixels_(std::move(pixels)) {}

    /// Gives the pixels back, after which the canvas must not be used.
    std::vector<std::uint8_t> take_pixels() {
        return std::move(pixels_);
    }

    /// An image of three channels, stretched smoothly to another size.
    static Canvas resized(const ImageView& image, Index height, Index width);

    const Shape& shape() const {
        return shape_;
    }

    ImageView view() const {
        return ImageView::interleaved(shape_, pixels_.data());
    }

    void fill(Range rows, Range columns, Colour colour);

    /// With round ends, so one of no length is a dot.
    void line(Vertex from, Vertex to, double thickness, Colour colour);

    /// Takes the pixels of a part of one row halfway to the colour. They must be on the canvas.
    void tint(Index y, Range columns, Colour colour);

    /// Multiplies every level by `factor`, which is from 0 to 1.
    void dim(float factor);

    void paste(const Canvas& other, Index top, Index left);

    /// The font has only ASCII.
    void write(std::string text, Index top, Index left, Index scale, Colour colour = {0, 0, 0});

private:
    Shape shape_;
    std::vector<std::uint8_t> pixels_;
};

/// The text with a question mark for each letter that the font lacks.
std::string drawable_text(std::string_view text);

}  // namespace dusknet
