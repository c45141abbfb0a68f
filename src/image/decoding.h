#pragma once

// What the decoders take, give and share.

#include <limits>
#include <string_view>

#include "image/image.h"

namespace dusknet {

constexpr Index most_image_pixels = 250'000'000;
constexpr Index most_image_bytes = std::numeric_limits<int>::max();  // stb_image counts in ints

/// The usual reason for Decoding::fail_as_damaged().
constexpr std::string_view ends_early = "it ends before its last pixel";

/// Grey, colour, and either with alpha. An image with more channels has bands.
constexpr Index most_colour_channels = 4;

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

/// Pixels as the file has them, laid out [height][width][channels]. Unless they are bands, one or
/// two channels are grey, and a second or fourth is alpha, by which the others are not multiplied.
struct Decoded {
    Pixels pixels;
    Shape shape;
    Shape full_shape;
    Index reduction = 1;   // each side is the full one divided by this, and rounded up
    int orientation = 1;   // as in EXIF
    bool is_deep = false;  // the levels are floats, on the file's own scale
    float white = 255;     // on that scale

    /// `Level` is float if the image is deep.
    template <class Level = std::uint8_t>
    Level* row(Index y) const {
        return reinterpret_cast<Level*>(pixels.get()) + y * shape.width * shape.channels;
    }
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

/// All zeros, so that no pixel is ever uninitialised.
Decoded blank_image(const Shape& shape);
Decoded blank_deep_image(const Shape& shape, float white);

/// Restores colours that have been multiplied by the last channel.
void divide_by_alpha(const Decoded& image);

/// Changes between grey and colour, and drops alpha or adds an opaque one.
void convert_channels(Decoded& image, Index channels);

constexpr std::string_view exif_prefix{"Exif\0\0", 6};

/// From 1 to 8, where 1 is upright, of EXIF data with or without its prefix.
int exif_orientation(std::string_view exif);

/// Whether an orientation exchanges height and width.
constexpr bool lies_on_its_side(int orientation) {
    return orientation >= 5 && orientation <= 8;
}

/// Moves no pixel: the view's strides do the turning.
Image turn_upright(Decoded decoded);

/// With the weights of stb_image, which Darknet uses.
constexpr int grey_of(int red, int green, int blue) {
    return (77 * red + 150 * green + 29 * blue) >> 8;
}

constexpr float grey_of(float red, float green, float blue) {
    return (77 * red + 150 * green + 29 * blue) / 256;
}

inline const std::uint8_t* as_unsigned(std::string_view bytes) {
    return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

}  // namespace dusknet
