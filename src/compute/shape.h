#pragma once

#include <string>

#include "base/index.h"

namespace dusknet {

/// The size of one sample. In memory it is laid out [height][width][channels].
struct Shape {
    Index channels = 0;
    Index height = 0;
    Index width = 0;

    constexpr Index pixels() const {
        return height * width;
    }

    constexpr Index size() const {
        return pixels() * channels;
    }

    /// Where memory holds the value that files, which are [channels][height][width], put at `flat`.
    constexpr Index position_of(Index flat) const {
        return pixels() == 1 ? flat : flat % pixels() * channels + flat / pixels();
    }

    bool operator==(const Shape&) const = default;

    /// "3x224x224"
    std::string text() const {
        return std::to_string(channels) + "x" + std::to_string(height) + "x" +
               std::to_string(width);
    }
};

/// A pixel of a batch.
struct Pixel {
    Index sample;
    Index y;
    Index x;
};

/// The pixel at row `row` when a batch is seen as a matrix of pixels by channels.
constexpr Pixel pixel_at(const Shape& shape, Index row) {
    const Index line = row / shape.width;
    return {line / shape.height, line % shape.height, row % shape.width};
}

/// Where a pixel's first channel is in a batch.
constexpr Index offset_of(const Shape& shape, const Pixel& pixel) {
    return ((pixel.sample * shape.height + pixel.y) * shape.width + pixel.x) * shape.channels;
}

/// How a window slides along one axis of an image.
struct WindowAxis {
    Index size = 1;
    Index stride = 1;
    Index padding = 0;  // before the image; the output's size implies what comes after it
    Index dilation = 1;

    /// The input positions from its first cell to its last.
    constexpr Index extent() const {
        return (size - 1) * dilation + 1;
    }

    /// The input position under `cell` of the window of `output`. It may be in the padding.
    constexpr Index input_at(Index output, Index cell = 0) const {
        return output * stride - padding + cell * dilation;
    }

    bool operator==(const WindowAxis&) const = default;
};

/// A window that slides over an image. Its cells are numbered row by row.
struct Window {
    WindowAxis y;
    WindowAxis x;

    constexpr Index cells() const {
        return y.size * x.size;
    }
};

/// How many of an operand's values are expected to be exactly zero. A ReLU leaves many. It is a
/// hint for choosing a kernel, which may then skip them.
enum class Zeros { few, many };

/// Reorders one sample from the order of files to the order of memory, and back.
void interleave_channels(const Shape& shape, const float* planar, float* interleaved);
void separate_channels(const Shape& shape, const float* interleaved, float* planar);

}  // namespace dusknet
