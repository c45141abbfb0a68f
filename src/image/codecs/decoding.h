#pragma once

// What the decoders take, give and share.

#include <limits>
#include <string_view>

#include "image/decoded.h"

namespace dusknet {

constexpr Index most_image_pixels = 250'000'000;
constexpr Index most_image_bytes = std::numeric_limits<int>::max();  // stb_image counts in ints

/// The usual reason for Decoding::fail_as_damaged().
constexpr std::string_view ends_early = "it ends before its last pixel";

enum class ImageUse {
    bytes,     // deeper levels are rounded to 8 bits
    all_bits,  // deeper levels are kept as they are
    picture    // the same, and any number of bands will do
};

/// A file to decode, and what is wanted of it.
struct Decoding {
    const std::string& path;
    std::string_view format;
    std::string_view bytes;  // they start with one of the format's signatures
    Index channels;          // a decoder may give another number, which is then converted
    const NeededShape& needed;
    ImageUse use = ImageUse::bytes;
    std::function<void(const Shape&)> check_shape{};  // the caller's own limit

    bool keeps_bits() const {
        return use != ImageUse::bytes;
    }

    // These throw WrongChannels, unless an image of grey or colours, or one of so many bands, can
    // give the channels.
    void check_colours() const;
    void check_bands(Index bands) const;

    // A decoder calls these two before it allocates.
    void check_size(const Shape& shape) const;
    void claim_memory(Index peak_bytes) const;

    [[noreturn]] void fail_as_damaged(std::string_view reason) const;
    [[noreturn]] void fail_as_unsupported(std::string_view feature) const;
};

/// Of bytes, in 1 to 4 channels. Alpha is left out.
std::string encode_jpeg(ImageView image);

Decoded decode_jpeg(const Decoding& file);
Decoded decode_webp(const Decoding& file);
Decoded decode_tiff(const Decoding& file);
Decoded decode_heif(const Decoding& file);
Decoded decode_png(const Decoding& file);
Decoded decode_bmp(const Decoding& file);
Decoded decode_gif(const Decoding& file);
Decoded decode_tga(const Decoding& file);
Decoded decode_pnm(const Decoding& file);

/// A PNG whose pixels are places in a palette, taken apart.
struct IndexedPng {
    std::string palette;  // red, green and blue for each place
    std::string places;   // the file with a palette that makes each place its own level of grey
};

/// Nothing for any other file.
std::optional<IndexedPng> split_off_palette(const std::string& path, std::string_view bytes);

constexpr std::string_view exif_prefix{"Exif\0\0", 6};

/// From 1 to 8, where 1 is upright, of EXIF data with or without its prefix.
int exif_orientation(std::string_view exif);

inline const std::uint8_t* as_unsigned(std::string_view bytes) {
    return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

}  // namespace dusknet
