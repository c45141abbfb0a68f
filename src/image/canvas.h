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
    /// On a line of that height, in pixels.
    static Index text_width(const std::string& text, Index height);

    /// The text, cut and ended with two dots if it is wider than `width`.
    static std::string shortened_to(Index width, std::string text, Index height);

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

    /// Likewise, in its own proportions, with a long side of that length.
    static Canvas with_side(Index side, const ImageView& image);
    static Shape shape_with_side(Index side, const Shape& image);

    static Canvas side_by_side(const Canvas& left, const Canvas& right);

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

    /// The height of a line of text that suits the picture's size.
    Index text_height() const;

    void write(const std::string& text, Index top, Index left, Index height,
               Colour colour = {0, 0, 0});

    /// Black text on a patch of the colour, which is tag_width() wide.
    void tag(const std::string& text, Index top, Index left, Index height, Colour colour);

    static Index tag_width(const std::string& text, Index height) {
        return text_width(text, height) + height / 3;
    }

private:
    Shape shape_;
    std::vector<std::uint8_t> pixels_;
};

}  // namespace dusknet
