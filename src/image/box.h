#pragma once

#include <algorithm>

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

/// A rectangle of an image's pixels.
struct PixelArea {
    Range rows;
    Range columns;

    constexpr bool contains(Index y, Index x) const {
        return y >= rows.begin && y < rows.end && x >= columns.begin && x < columns.end;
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
