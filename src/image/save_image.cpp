#include <fmt/format.h>
#include <stb_image_write.h>

#include <algorithm>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/output_guard.h"
#include "image/decoding.h"
#include "image/image.h"

namespace dusknet {
namespace {

std::string encode_image(const ImageView& image, const std::string& path) {
    constexpr Index longest_jpeg_side = 65'500;
    const Shape& shape = image.shape;
    const bool jpeg = is_named_as_jpeg(path);
    if (shape.size() == 0 || shape.channels > 4 || shape.pixels() > most_image_pixels ||
        (jpeg && std::max(shape.height, shape.width) > longest_jpeg_side)) {
        fail("cannot save {}: the format has no room for an image of {}", path, shape.text());
    }
    if (jpeg) {
        return encode_jpeg(image);
    }
    const auto append = [](void* bytes, void* more, int count) {
        static_cast<std::string*>(bytes)->append(static_cast<const char*>(more), count);
    };
    std::string bytes;
    if (stbi_write_png_to_func(append, &bytes, static_cast<int>(shape.width),
                               static_cast<int>(shape.height), static_cast<int>(shape.channels),
                               image.interleaved_copy().data(), 0) == 0) {
        throw OutOfMemory(fmt::format("cannot save {}: out of memory", path));
    }
    return bytes;
}

std::string big_endian_bytes(size_t value, int count) {
    std::string bytes;
    while (count-- > 0) {
        bytes += static_cast<char>(value >> (8 * count));
    }
    return bytes;
}

/// It goes after the start marker and the JFIF segment.
void add_jpeg_comment(std::string& jpeg, std::string_view comment) {
    constexpr size_t place = 20;
    jpeg.insert(place,
                fmt::format("\xff\xfe{}{}", big_endian_bytes(comment.size() + 2, 2), comment));
}

/// It goes after the signature and the header chunk.
void add_png_comment(std::string& png, std::string_view comment) {
    constexpr size_t place = 33;
    const std::string data = fmt::format("Comment{}{}", '\0', comment);
    const std::string chunk = "tEXt" + data;
    png.insert(place,
               big_endian_bytes(data.size(), 4) + chunk + big_endian_bytes(checksum(chunk), 4));
}

}  // namespace

void save_image(const ImageView& image, const std::string& path) {
    write_file(path, encode_image(image, path));
}

void save_drawing(const ImageView& image, const std::string& path) {
    std::string bytes = encode_image(image, path);
    (is_named_as_jpeg(path) ? add_jpeg_comment : add_png_comment)(bytes, drawing_mark);
    write_file(path, bytes);
}

std::string as_data_url(const ImageView& image) {
    constexpr std::string_view digits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string bytes = encode_image(image, "the picture.jpg");
    bytes.resize(round_up(std::ssize(bytes), 3));  // a JPEG may be followed by zeros
    std::string url = "data:image/jpeg;base64,";
    for (size_t bit = 0; bit < 8 * bytes.size(); bit += 6) {
        const unsigned pair = 256U * static_cast<std::uint8_t>(bytes[bit / 8]) +
                              static_cast<std::uint8_t>(bytes[bit / 8 + 1]);
        url += digits[pair >> (10 - bit % 8) & 63];
    }
    return url;
}

bool is_named_as_jpeg(const std::string& path) {
    return has_extension(path, {".jpg", ".jpeg"});
}

}  // namespace dusknet
