#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "compute/shape.h"
#include "image/preprocessing.h"

namespace dusknet {

/// The level that stands for white: 255 in bytes, and 1 in floats.
template <class Level>
constexpr float white_level = std::is_same_v<Level, float> ? 1 : 255;

template <class Level>
float level_at(const std::uint8_t* place) {
    Level level;
    std::memcpy(&level, place, sizeof level);
    return level;
}

/// Pixels that belong to someone else, in any order and orientation. Strides count bytes.
struct ImageView {
    Shape shape;
    const std::uint8_t* origin;  // the first channel of the top left pixel
    Index row_stride;
    Index pixel_stride;
    Index channel_stride;
    bool is_deep = false;  // its levels are floats, because 8 bits would not hold them

    /// A view of pixels laid out [height][width][channels].
    static ImageView interleaved(const Shape& shape, const std::uint8_t* pixels) {
        return {shape, pixels, shape.width * shape.channels, shape.channels, 1};
    }

    /// A view of floats laid out [height][width][channels].
    static ImageView deep(const Shape& shape, const void* levels) {
        constexpr Index size = sizeof(float);
        const Index pixel = shape.channels * size;
        return {shape, static_cast<const std::uint8_t*>(levels), shape.width * pixel, pixel, size,
                true};
    }

    /// A view of pixels laid out [channels][height][width].
    static ImageView planar(const Shape& shape, const std::uint8_t* pixels) {
        return {shape, pixels, shape.width, 1, shape.pixels()};
    }

    const std::uint8_t* place_of(Index y, Index x, Index channel) const {
        return origin + y * row_stride + x * pixel_stride + channel * channel_stride;
    }

    /// Whether each row is bytes laid out [width][channels], without gaps.
    bool has_packed_rows() const {
        return !is_deep && channel_stride == 1 && pixel_stride == shape.channels;
    }

    /// The bytes of the pixels, laid out [height][width][channels].
    /// It may reuse the memory of `pixels`.
    std::vector<std::uint8_t> interleaved_copy(std::vector<std::uint8_t> pixels = {}) const;
};

using Pixels = std::unique_ptr<std::uint8_t, void (*)(void*)>;

/// A stretch along one side of an image, where pixel i reaches from i to i + 1.
struct PixelInterval {
    double begin;
    double end;
};

/// A decoded file, upright.
struct Image {
    Pixels pixels;
    ImageView view;
    Shape full_shape;  // the view's, unless the file was decoded at a reduced size

    // Where the full image lies in the view. If the reduction does not divide a side, the pixels
    // along one edge of the view stick out.
    PixelInterval rows;
    PixelInterval columns;

    /// An image of pixels that stay someone else's.
    static Image borrowing(const ImageView& view) {
        const auto all = [](Index length) {
            return PixelInterval{0, static_cast<double>(length)};
        };
        return {
            {nullptr, nullptr}, view, view.shape, all(view.shape.height), all(view.shape.width)};
    }
};

/// An image's file, on disk or in memory.
struct ImageFile {
    std::string name;  // the path; or with `bytes`, what messages call them
    std::optional<std::string_view> bytes;
    std::function<void(const Shape&)> check_shape{};  // may throw, before anything is decoded

    ImageFile(std::string path) : name(std::move(path)) {}
    ImageFile(const char* path) : name(path) {}
    ImageFile(std::string name, std::string_view bytes) : name(std::move(name)), bytes(bytes) {}
};

/// From an image's full upright shape, the least height and width that the caller needs.
using NeededShape = std::function<Shape(const Shape&)>;

/// An image cannot be converted to a network's channels. That is the cfg's fault, not the file's.
struct WrongChannels : Error {
    using Error::Error;
};

/// Decodes a file by its content, converts it to `channels`, and turns it upright. Throws
/// OutOfMemory if memory runs out, WrongChannels, or else Error if the file is at fault.
///
/// With `needed`, a large JPEG is decoded at a half, a quarter or an eighth of its size. That
/// averages its pixels, so it suits only the antialiased filters.
///
/// With `levels`, a file of more than 8 bits gives a deep image, scaled by them. Without, it gives
/// bytes, and must be of 16 bits or of floats from 0 to 1.
Image load_image(const ImageFile& file, Index channels, const NeededShape& needed = {},
                 const LevelRanges& levels = {});

/// Like load_image(), but a file of more than 8 bits gives its levels as they are.
Image load_unscaled(const ImageFile& file, Index channels, const NeededShape& needed = {});

/// For people to look at: RGB bytes, whatever the file's bands and levels.
Image load_picture(const ImageFile& file, const NeededShape& needed = {});

/// Saves 1 to 4 channels through write_file(): as a JPEG if the name says so, and otherwise as a
/// PNG.
void save_image(const ImageView& image, const std::string& path);

/// The same, with a comment in the file that lets a later drawing replace it.
void save_drawing(const ImageView& image, const std::string& path);

/// As a JPEG within a URL, for a web page.
std::string as_data_url(const ImageView& image);

bool is_named_as_jpeg(const std::string& path);

/// The images in and below a folder, sorted. Throws if there are none.
std::vector<std::string> list_images(const std::string& folder);

/// Whether a file found in a folder should be taken for an image, by its name or its content.
/// Formats that cannot be read count too, so that they are reported and not passed over.
bool seems_to_be_image(const std::string& path);

}  // namespace dusknet
