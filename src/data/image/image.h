#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compute/shape.h"

namespace dusknet {

/// 8-bit pixels that belong to someone else, in any order and orientation.
struct ImageView {
    Shape shape;
    const std::uint8_t* origin;  // the first channel of the top left pixel
    Index row_stride;
    Index pixel_stride;
    Index channel_stride;

    /// Of pixels laid out [height][width][channels].
    static ImageView interleaved(const Shape& shape, const std::uint8_t* pixels) {
        return {shape, pixels, shape.width * shape.channels, shape.channels, 1};
    }

    /// Of pixels laid out [channels][height][width].
    static ImageView planar(const Shape& shape, const std::uint8_t* pixels) {
        return {shape, pixels, shape.width, 1, shape.pixels()};
    }

    /// The pixels laid out [height][width][channels].
    std::vector<std::uint8_t> interleaved_copy() const;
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
};

/// An image's file, on disk or in memory.
struct ImageFile {
    std::string name;  // the path; or with `bytes`, what messages call them
    std::optional<std::string_view> bytes;

    ImageFile(std::string path) : name(std::move(path)) {}
    ImageFile(const char* path) : name(path) {}
    ImageFile(std::string name, std::string_view bytes) : name(std::move(name)), bytes(bytes) {}
};

/// From an image's full upright shape, the least height and width that the caller needs.
using NeededShape = std::function<Shape(const Shape&)>;

/// Decodes a file by its content, converts it to 1 to 4 channels, and turns it upright. Throws
/// OutOfMemory if memory runs out, and Error if the file is at fault.
///
/// With `needed`, a large JPEG is decoded at a half, a quarter or an eighth of its size. That
/// averages its pixels, so it suits only the antialiased filters.
Image load_image(const ImageFile& file, Index channels, const NeededShape& needed = {});

/// Saves 1 to 4 channels through write_file(): as a JPEG if the name says so, and otherwise as a
/// PNG.
void save_image(const ImageView& image, const std::string& path);

bool is_named_as_jpeg(const std::string& path);

/// The images in and below a folder, sorted. Throws if there are none.
std::vector<std::string> list_images(const std::string& folder);

/// Whether a file found in a folder should be taken for an image, by its name or its content.
/// Formats that cannot be read count too, so that they are reported and not passed over.
bool seems_to_be_image(const std::string& path);

}  // namespace dusknet
