#pragma once

// Images made for tests, and their files' bytes in each format.

#include "image/image.h"
#include "support/scratch.h"

namespace dusknet {

/// Pixels laid out [height][width][channels].
struct TestImage {
    Shape shape;
    std::vector<std::uint8_t> pixels;

    ImageView view() const {
        return ImageView::interleaved(shape, pixels.data());
    }

    bool operator==(const TestImage&) const = default;
};

TestImage noise_image(const Shape& shape);

/// Waves of about 60 pixels, in which a shift shows, under noise of up to `noise` levels.
TestImage wavy_image(const Shape& shape, float noise);

/// What load_image() makes of a file with these bytes.
TestImage decoded_bytes(const std::string& bytes, Index channels);

/// The message with which load_image() refuses them, or "no error".
std::string decoding_error(const std::string& bytes, const std::string& name = "image");

struct JpegOptions {
    bool progressive = false;
    bool arithmetic = false;
    bool scan_per_channel = false;
    int restart_interval = 0;  // in groups of blocks
    bool ycck = false;         // for four channels, which are otherwise CMYK
};

std::string jpeg_bytes(const TestImage& image, const JpegOptions& options = {});
std::string png_bytes(const TestImage& image);

/// Lossless, of four channels.
std::string webp_bytes(const TestImage& image);

struct TiffOptions {
    int bits = 8;  // 1, 8, 16 or, for floats, 32
    bool tiles = false;
    bool planes = false;
    std::vector<std::pair<std::uint32_t, int>> tags{};  // more, or other than the usual
    bool premultiplied = false;
};

std::string tiff_bytes(const TestImage& image, const TiffOptions& options = {});

/// A JPEG, PNG or WebP of the given shape, with an EXIF orientation added.
std::string with_orientation(std::string file, const Shape& shape, int orientation);

std::string little_endian_bytes(size_t number, size_t count);
std::string big_endian_bytes(size_t number, size_t count);
std::string png_chunk(const std::string& type, const std::string& contents);
std::string webp_chunk(const std::string& type, const std::string& contents);

/// A WebP in the extended format, which has a canvas and flags for what its chunks hold.
std::string extended_webp(char flags, const Shape& canvas, const std::string& chunks);

}  // namespace dusknet
