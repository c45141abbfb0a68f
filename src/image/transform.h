#pragma once

#include "image/box.h"

namespace dusknet {

struct Point {
    float x;
    float y;
};

/// An affine map, such as that from a photo to a network's input. The same one moves the pixels
/// (see warp.h) and the labels, and its inverse takes results back. Unless it is said to count in
/// pixels, it counts as a Box does: (0, 0) is an image's top left corner, and (1, 1) the opposite.
struct Transform {
    Point origin{0, 0};  // where (0, 0) goes
    Point across{1, 0};  // what a step of 1 to the right becomes
    Point down{0, 1};

    /// Lays a whole image over the box.
    static constexpr Transform onto(const Box& box) {
        return {{box.left(), box.top()}, {box.width, 0}, {0, box.height}};
    }

    /// From an image's fractions to its pixels, whose edges are at whole numbers.
    static constexpr Transform to_pixels_of(const Shape& image) {
        return {
            {0, 0}, {static_cast<float>(image.width), 0}, {0, static_cast<float>(image.height)}};
    }

    static constexpr Transform mirror() {
        return {{1, 0}, {-1, 0}};
    }

    constexpr Point operator()(Point point) const {
        return {origin.x + point.y * down.x + point.x * across.x,
                origin.y + point.y * down.y + point.x * across.y};
    }

    /// The smallest box around the moved one.
    constexpr Box operator()(const Box& box) const {
        const auto extent = [&](float of_width, float of_height) {
            return std::max(of_width, -of_width) * box.width +
                   std::max(of_height, -of_height) * box.height;
        };
        const Point centre = (*this)(Point{box.x, box.y});
        return {centre.x, centre.y, extent(across.x, down.x), extent(across.y, down.y)};
    }

    constexpr Transform then(const Transform& next) const {
        const Transform linear{{0, 0}, next.across, next.down};
        return {next(origin), linear(across), linear(down)};
    }

    /// By how much it grows an area. That is negative if it mirrors.
    constexpr float determinant() const {
        return across.x * down.y - across.y * down.x;
    }

    constexpr Transform inverse() const {
        const float area = determinant();
        const Transform linear{
            {0, 0}, {down.y / area, -across.y / area}, {-down.x / area, across.x / area}};
        return Transform{{-origin.x, -origin.y}}.then(linear);
    }

    /// From the column and row of each pixel of the target to its place among the image's pixels.
    constexpr Transform pixel_sources(const Shape& image, const Shape& target) const {
        const auto to_pixels = [](const Shape& shape) {
            return Transform{{-0.5F, -0.5F},
                             {static_cast<float>(shape.width), 0},
                             {0, static_cast<float>(shape.height)}};
        };
        return then(to_pixels(target)).inverse().then(to_pixels(image));
    }
};

}  // namespace dusknet
