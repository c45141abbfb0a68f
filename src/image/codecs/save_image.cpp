#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>

#include "base/checksum.h"
#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/output_guard.h"
#include "image/codecs/decoding.h"
#include "image/image.h"

namespace dusknet {
namespace {

std::string big_endian_bytes(size_t value, int count) {
    std::string bytes;
    while (count-- > 0) {
        bytes += static_cast<char>(value >> (8 * count));
    }
    return bytes;
}

std::string png_chunk(std::string_view type, std::string_view data) {
    return fmt::format("{}{}{}{}", big_endian_bytes(data.size(), 4), type, data,
                       big_endian_bytes(checksum(data, checksum(type)), 4));
}

/// Each row is stored as its difference from the one above, and zlib looks only for runs. That is
/// several times as fast as a search for matches, and nearly as small for photos and masks.
std::string encode_png(const ImageView& image) {
    constexpr std::uint8_t up_filter = 2;
    const Shape& shape = image.shape;
    const std::vector<std::uint8_t> pixels = image.interleaved_copy();
    const Index row = shape.width * shape.channels;
    std::vector<std::uint8_t> rows(shape.height * (row + 1), up_filter);
    std::copy_n(pixels.begin(), row, &rows[1]);
    for (Index y = 1; y < shape.height; ++y) {
        const std::uint8_t* own = &pixels[y * row];
        std::transform(own, own + row, own - row, &rows[y * (row + 1) + 1],
                       std::minus<std::uint8_t>());
    }
    std::string packed(compressBound(rows.size()), '\0');
    z_stream stream{};
    stream.next_in = rows.data();
    stream.avail_in = rows.size();
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    const bool is_done = deflateInit2(&stream, 1, Z_DEFLATED, 15, 8, Z_RLE) == Z_OK &&
                         deflate(&stream, Z_FINISH) == Z_STREAM_END;
    deflateEnd(&stream);
    if (!is_done) {
        throw std::bad_alloc();
    }
    packed.resize(stream.total_out);
    const size_t colour_type = std::array{0, 4, 2, 6}[shape.channels - 1];
    const std::string header = big_endian_bytes(shape.width, 4) +
                               big_endian_bytes(shape.height, 4) + '\x08' +
                               big_endian_bytes(colour_type << 24, 4);
    return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", header) + png_chunk("IDAT", packed) +
           png_chunk("IEND", "");
}

std::string encode_image(const ImageView& image, const std::string& path) {
    constexpr Index longest_jpeg_side = 65'500;
    const Shape& shape = image.shape;
    const bool jpeg = is_named_as_jpeg(path);
    if (shape.size() == 0 || shape.channels > 4 || shape.pixels() > most_image_pixels ||
        (jpeg && std::max(shape.height, shape.width) > longest_jpeg_side)) {
        fail("cannot save {}: the format has no room for an image of {}", path, shape.text());
    }
    return jpeg ? encode_jpeg(image) : encode_png(image);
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
    png.insert(place, png_chunk("tEXt", fmt::format("Comment{}{}", '\0', comment)));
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
