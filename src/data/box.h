#pragma once

#include <array>

#include "image/box.h"

namespace dusknet {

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

}  // namespace dusknet
