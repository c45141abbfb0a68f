#pragma once

// Moving an image's pixels by a Transform, with bilinear sampling. What is constexpr here runs on
// GPUs too.

#include <optional>

#include "image/image.h"
#include "image/transform.h"

namespace dusknet {

/// From `a` at 0 to `b` at 1.
constexpr float blend(float a, float b, float fraction) {
    return a + fraction * (b - a);
}

/// An image ends at the edge of its last pixel, or fades into the background over one pixel.
enum class ImageEdge { sharp, soft };

/// Where a place falls on one axis of an image: between the pixels at two offsets.
struct BilinearTap {
    Index first;
    Index second;
    float fraction;
    float cover;  // 1 within the image, and 0 beyond it

    /// Whole numbers are the middles of pixels.
    static constexpr BilinearTap at(float place, int length, Index stride, ImageEdge edge) {
        const float within = std::min(std::max(place, 0.0F), static_cast<float>(length - 1));
        const float beyond = std::max(place - within, within - place);
        const auto first = static_cast<int>(within);
        return {first * stride, std::min(first + 1, length - 1) * stride,
                within - static_cast<float>(first),
                edge == ImageEdge::soft ? std::max(1 - beyond, 0.0F) : (beyond <= 0.5F ? 1.F : 0)};
    }
};

/// One channel's level at a place, where white is 1. `levels` is that channel of the first pixel.
template <class Level>
constexpr float sample_level(const Level* levels, const BilinearTap& row, const BilinearTap& column,
                             float background) {
    const auto along = [&](Index line) {
        return blend(levels[line + column.first], levels[line + column.second], column.fraction);
    };
    const float level =
        1 / white_level<Level> * blend(along(row.first), along(row.second), row.fraction);
    const float cover = row.cover * column.cover;
    return cover == 1 ? level : blend(background, level, cover);
}

/// What lies beyond an image.
struct Background {
    std::optional<float> level;  // or else the image's mean colour
    ImageEdge edge;
};

/// Writes an area of `values`, which have the shape `target` and the image's channels. `sources`
/// counts in pixels, as Transform::pixel_sources does.
void warp_image(const ImageView& image, const Transform& sources, const Background& background,
                const Shape& target, const PixelArea& area, float* values);

}  // namespace dusknet
