#pragma once

#include <algorithm>
#include <array>

#include "compute/shape.h"

namespace dusknet {

/// As in Darknet: the centre and the size, as fractions of the image. It may pass the image's
/// edges.
struct Box {
    float x = 0;
    float y = 0;
    float width = 0;
    float height = 0;

    constexpr float left() const {
        return x - width / 2;
    }

    constexpr float right() const {
        return x + width / 2;
    }

    constexpr float top() const {
        return y - height / 2;
    }

    constexpr float bottom() const {
        return y + height / 2;
    }
};

constexpr Box whole_image{0.5F, 0.5F, 1, 1};

/// It has no area if the edges are the wrong way round.
constexpr Box box_between(float left, float top, float right, float bottom) {
    return {(left + right) / 2, (top + bottom) / 2, std::max(right - left, 0.0F),
            std::max(bottom - top, 0.0F)};
}

constexpr Box shared_area(const Box& a, const Box& b) {
    return box_between(std::max(a.left(), b.left()), std::max(a.top(), b.top()),
                       std::min(a.right(), b.right()), std::min(a.bottom(), b.bottom()));
}

/// An object in an image.
struct LabelledBox {
    Index number;  // of the class
    Box box;
    bool difficult = false;  // finding it is neither right nor wrong
    bool is_crowd = false;   // as in COCO: a difficult box around many objects
};

/// Left, top, width and height.
inline std::array<float, 4> in_pixels(const Box& box, const Shape& image) {
    const auto width = static_cast<float>(image.width);
    const auto height = static_cast<float>(image.height);
    return {box.left() * width, box.top() * height, box.width * width, box.height * height};
}

/// The area that both cover, over the area that either does.
constexpr float intersection_over_union(const Box& a, const Box& b) {
    const float width = std::min(a.right(), b.right()) - std::max(a.left(), b.left());
    const float height = std::min(a.bottom(), b.bottom()) - std::max(a.top(), b.top());
    if (width <= 0 || height <= 0) {
        return 0;
    }
    return width * height / (a.width * a.height + b.width * b.height - width * height);
}

/// A rectangle of an image's pixels.
struct PixelArea {
    Range rows;
    Range columns;

    constexpr bool contains(Index y, Index x) const {
        return y >= rows.begin && y < rows.end && x >= columns.begin && x < columns.end;
    }

    constexpr bool meets(const PixelArea& other) const {
        return rows.begin < other.rows.end && other.rows.begin < rows.end &&
               columns.begin < other.columns.end && other.columns.begin < columns.end;
    }

    static constexpr PixelArea all_of(const Shape& image) {
        return {{0, image.height}, {0, image.width}};
    }

    constexpr Box box_in(const Shape& image) const {
        const auto share = [](Index pixels, Index of) {
            return static_cast<float>(pixels) / static_cast<float>(of);
        };
        return box_between(share(columns.begin, image.width), share(rows.begin, image.height),
                           share(columns.end, image.width), share(rows.end, image.height));
    }
};

}  // namespace dusknet
