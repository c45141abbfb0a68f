// PNG, BMP, GIF and TGA, through stb_image. It trusts its input, so each format first checks
// or mends what it would misread.

#include <stb_image.h>

#include "image/codecs/decoding.h"

namespace dusknet {
namespace {

/// stb_image takes uninitialised memory for the colours that a shorter palette lacks.
constexpr size_t full_palette = 256;

/// Feeds stb_image, and notices if it wants more than there is. It would take zeros instead.
struct StbSource {
    std::string_view unread;
    bool ran_out = false;
    const char* read_ahead = nullptr;  // its own small buffer, which the end may leave part full

    static int read(void* self, char* to, int wanted) {
        StbSource& source = *static_cast<StbSource*>(self);
        const size_t count = source.unread.copy(to, wanted);
        source.unread.remove_prefix(count);
        source.read_ahead = source.read_ahead == nullptr ? to : source.read_ahead;
        source.ran_out |= to == source.read_ahead ? count == 0 : static_cast<int>(count) < wanted;
        return static_cast<int>(count);
    }

    static void skip(void* self, int count) {
        std::string_view& unread = static_cast<StbSource*>(self)->unread;
        unread.remove_prefix(std::min<size_t>(count, unread.size()));
    }

    static int at_end(void* self) {
        return static_cast<StbSource*>(self)->unread.empty() ? 1 : 0;
    }
};

/// Decodes `bytes`, which are the file's or a mended copy. At its peak, stb_image holds
/// `bytes_per_pixel` for each pixel. An image that `is_deep` keeps its 16 bits.
Decoded run_stb(const Decoding& file, std::string_view bytes, Index bytes_per_pixel,
                bool is_deep = false) {
    int width = 0;
    int height = 0;
    int stored_channels = 0;
    if (stbi_info_from_memory(as_unsigned(bytes), static_cast<int>(bytes.size()), &width, &height,
                              &stored_channels) == 0) {
        file.fail_as_damaged("its header is not valid, or is of an unsupported kind");
    }
    const Shape shape{file.channels, std::abs(Index{height}), width};  // a BMP's may be negative
    file.check_size(shape);
    file.claim_memory(shape.pixels() * bytes_per_pixel + (is_deep ? 4 * shape.size() : 0));

    StbSource source{bytes};
    const stbi_io_callbacks callbacks{StbSource::read, StbSource::skip, StbSource::at_end};
    const auto load = [&](auto function) {
        return reinterpret_cast<std::uint8_t*>(function(&callbacks, &source, &width, &height,
                                                        &stored_channels,
                                                        static_cast<int>(file.channels)));
    };
    Pixels pixels(is_deep ? load(stbi_load_16_from_callbacks) : load(stbi_load_from_callbacks),
                  stbi_image_free);
    if (source.ran_out) {
        file.fail_as_damaged(ends_early);
    }
    if (!pixels || width != shape.width || height != shape.height) {
        file.fail_as_damaged("its pixels cannot be decoded");
    }
    if (!is_deep) {
        return {std::move(pixels), shape, shape};
    }
    Decoded deep = blank_deep_image(shape, 65'535);
    std::copy_n(reinterpret_cast<const std::uint16_t*>(pixels.get()), shape.size(),
                deep.row<float>(0));
    return deep;
}

size_t big_endian(std::string_view bytes) {
    size_t number = 0;
    for (const unsigned char byte : bytes) {
        number = number * 256 + byte;
    }
    return number;
}

size_t little_endian(std::string_view bytes) {
    return big_endian(std::string(bytes.rbegin(), bytes.rend()));
}

/// The contents of a PNG's chunks, as parts of the file.
struct PngChunks {
    std::string_view header;
    std::string_view palette;
    std::string_view exif;
};

/// After an 8-byte signature, each chunk is a length, a type, its contents and a checksum.
PngChunks find_png_chunks(const Decoding& file) {
    constexpr size_t framing = 12;
    PngChunks chunks;
    std::string_view rest = file.bytes.substr(8);
    while (rest.size() >= framing && big_endian(rest.substr(0, 4)) <= rest.size() - framing) {
        const std::string_view type = rest.substr(4, 4);
        const std::string_view contents = rest.substr(8, big_endian(rest.substr(0, 4)));
        if (type == "IHDR") {
            chunks.header = contents;
        } else if (type == "PLTE") {
            if (chunks.palette.data() != nullptr) {
                file.fail_as_damaged("it has two palettes");
            }
            chunks.palette = contents;
        } else if (type == "eXIf") {
            chunks.exif = contents;
        } else if (type == "IEND") {
            return chunks;
        }
        rest.remove_prefix(framing + contents.size());
    }
    file.fail_as_damaged(ends_early);
}

/// The PNG with its palette filled up with black. stb_image does not look at checksums.
std::string with_full_png_palette(std::string_view png, std::string_view palette) {
    const size_t start = palette.data() - png.data();
    std::string mended(png);
    mended.insert(start + palette.size(), 3 * full_palette - palette.size(), '\0');
    mended.replace(start - 8, 4, {0, 0, 3, 0});  // the chunk's length
    return mended;
}

}  // namespace

Decoded decode_png(const Decoding& file) {
    const auto [header, palette, exif] = find_png_chunks(file);
    if (header.size() != 13) {
        file.fail_as_damaged("its header is not valid");
    }
    // stb_image does not tell the size of an image that is too large for it.
    file.check_size({0, static_cast<Index>(big_endian(header.substr(4, 4))),
                     static_cast<Index>(big_endian(header.substr(0, 4)))});

    // It holds up to four channels twice: as they were inflated, and as pixels.
    const bool is_grey = header[9] == 0;
    const Index bytes_per_pixel = (header[8] == 16 ? 2 : 1) * (is_grey ? 1 + file.channels : 8);
    const bool lacks_colours = !palette.empty() && palette.size() < 3 * full_palette;
    const std::string mended = lacks_colours ? with_full_png_palette(file.bytes, palette) : "";
    Decoded decoded = run_stb(file, lacks_colours ? mended : file.bytes, bytes_per_pixel,
                              header[8] == 16 && file.keeps_bits());
    decoded.orientation = exif_orientation(exif);
    return decoded;
}

std::optional<IndexedPng> split_off_palette(const std::string& path, std::string_view bytes) {
    constexpr char indexed_colour = 3;
    if (!bytes.starts_with("\x89PNG\r\n\x1a\n")) {
        return std::nullopt;
    }
    const auto [header, palette, exif] = find_png_chunks({path, "PNG", bytes, 1, nullptr});
    if (header.size() != 13 || header[9] != indexed_colour || palette.empty() ||
        palette.size() > 3 * full_palette) {
        return std::nullopt;
    }
    IndexedPng parts{std::string(palette), with_full_png_palette(bytes, palette)};
    parts.palette.resize(3 * full_palette);
    for (size_t i = 0; i < 3 * full_palette; ++i) {
        parts.places[palette.data() - bytes.data() + i] = static_cast<char>(i / 3);
    }
    return parts;
}

Decoded decode_bmp(const Decoding& file) {
    // A file header, an image header that starts with its own size, a palette, and the pixels.
    constexpr size_t file_header = 14;
    constexpr size_t pixels_field = 10;
    const size_t pixels_start = little_endian(file.bytes.substr(pixels_field, 4));
    const size_t image_header = little_endian(file.bytes.substr(file_header, 4));
    const size_t palette_start = file_header + image_header;
    const bool is_os2 = image_header == 12;
    if ((!is_os2 && image_header < 40) || pixels_start < palette_start ||
        pixels_start > file.bytes.size()) {
        file.fail_as_damaged("its header does not lead to any pixels");
    }
    const std::string_view header = file.bytes.substr(file_header, image_header);
    if (!is_os2 && (header[16] == 1 || header[16] == 2)) {
        file.fail_as_unsupported("run-length coding");
    }
    const size_t bits = little_endian(header.substr(is_os2 ? 10 : 14, 2));
    // In OS/2's files a colour has three bytes, and stb_image overlooks the last four colours.
    const size_t palette_end = palette_start + (is_os2 ? 3 * (full_palette + 4) : 4 * full_palette);
    const Index bytes_per_pixel = 4 + file.channels;
    if (bits > 8 || pixels_start >= palette_end) {
        return run_stb(file, file.bytes, bytes_per_pixel);
    }
    std::string mended(file.bytes);
    mended.insert(pixels_start, palette_end - pixels_start, '\0');
    for (size_t i = 0; i < 4; ++i) {
        mended[pixels_field + i] = static_cast<char>(palette_end >> (8 * i));
    }
    return run_stb(file, mended, bytes_per_pixel);
}

Decoded decode_gif(const Decoding& file) {
    return run_stb(file, file.bytes, 9 + file.channels);  // two canvases and a mask
}

Decoded decode_tga(const Decoding& file) {
    return run_stb(file, file.bytes, 4 + file.channels);
}

}  // namespace dusknet
