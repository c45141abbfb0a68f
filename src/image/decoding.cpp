#include "image/decoding.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>

#include "base/fail.h"
#include "base/spelling.h"
#include "base/text.h"
#include "image/decoding_memory.h"
#include "image/image_formats.h"

namespace dusknet {
namespace {

Pixels zeroed_pixels(Index levels, size_t level_bytes) {
    Pixels pixels(static_cast<std::uint8_t*>(std::calloc(levels, level_bytes)), std::free);
    if (!pixels) {
        throw std::bad_alloc();
    }
    return pixels;
}

template <class Level>
void divide_colours(const Decoded& image) {
    constexpr float rounding = std::is_integral_v<Level> ? 0.5F : 0;
    const Index colours = image.shape.channels - 1;
    auto* pixel = image.row<Level>(0);
    for (Index i = 0; i < image.shape.pixels(); ++i, pixel += colours + 1) {
        const float alpha = pixel[colours];
        for (Index c = 0; c < colours && alpha > 0; ++c) {
            pixel[c] = static_cast<Level>(
                std::min(pixel[c] * image.white / alpha + rounding, image.white));
        }
    }
}

template <class Level>
Pixels with_channels(const Decoded& image, Index channels) {
    const Index stored = image.shape.channels;
    const Index count = image.shape.pixels();
    const auto opaque = static_cast<Level>(image.white);
    Pixels converted = zeroed_pixels(count * channels, sizeof(Level));
    const auto* from = image.row<Level>(0);
    auto* to = reinterpret_cast<Level*>(converted.get());
    const Index colour_step = stored >= 3 ? 1 : 0;  // grey stands for all three colours
    for (Index i = 0; i < count; ++i, from += stored, to += channels) {
        if (channels >= 3) {
            to[0] = from[0];
            to[1] = from[colour_step];
            to[2] = from[2 * colour_step];
        } else {
            to[0] = stored >= 3 ? grey_of(from[0], from[1], from[2]) : from[0];
        }
        if (channels % 2 == 0) {
            to[channels - 1] = stored % 2 == 0 ? from[stored - 1] : opaque;
        }
    }
    return converted;
}

}  // namespace

void Decoding::check_colours() const {
    if (channels < 1 || channels > most_colour_channels) {
        throw WrongChannels(fmt::format(
            "{} is a grey or colour image, which gives 1 to 4 channels, but the network has "
            "channels={}; set channels=3, or give TIFFs of {} bands",
            path, channels, channels));
    }
}

void Decoding::check_bands(Index bands) const {
    if (bands != channels) {
        throw WrongChannels(
            fmt::format("{} has {} bands or pages, but the network has channels={}; train one with "
                        "{}={}, or save the image with only the bands that it takes",
                        path, bands, channels, spell_key("channels"), bands));
    }
}

void Decoding::check_size(const Shape& shape) const {
    if (shape.height < 1 || shape.width < 1) {
        fail_as_damaged(fmt::format("its size is {}x{}", shape.width, shape.height));
    }
    if (check_shape) {
        check_shape({1, std::min(shape.height, most_image_pixels),
                     std::min(shape.width, most_image_pixels)});
    }
    if (shape.height > most_image_pixels / shape.width) {
        fail("{} is {}x{} pixels, which is over the limit of 250 megapixels", path, shape.width,
             shape.height);
    }
}

void Decoding::claim_memory(Index peak_bytes) const {
    if (!DecodingTurn::claim(peak_bytes)) {
        throw OutOfMemory(fmt::format(
            "out of memory: decoding {} takes about {}; free some memory, or shrink the image",
            path, describe_bytes(static_cast<double>(peak_bytes))));
    }
}

void Decoding::fail_as_damaged(std::string_view reason) const {
    // The libraries report some failed allocations as bad data, but malloc() leaves this trace.
    if (errno == ENOMEM) {
        throw std::bad_alloc();
    }
    fail("{} is {}, but is cut off or damaged: {}", path, format, reason);
}

void Decoding::fail_as_unsupported(std::string_view feature) const {
    fail_as_unreadable(path, fmt::format("{} with {}", format, feature));
}

Decoded blank_image(const Shape& shape) {
    return {zeroed_pixels(shape.size(), 1), shape, shape};
}

Decoded blank_deep_image(const Shape& shape, float white) {
    return {.pixels = zeroed_pixels(shape.size(), sizeof(float)),
            .shape = shape,
            .full_shape = shape,
            .is_deep = true,
            .white = white};
}

void divide_by_alpha(const Decoded& image) {
    image.is_deep ? divide_colours<float>(image) : divide_colours<std::uint8_t>(image);
}

void convert_channels(Decoded& image, Index channels) {
    if (image.shape.channels == channels) {
        return;
    }
    image.pixels = image.is_deep ? with_channels<float>(image, channels)
                                 : with_channels<std::uint8_t>(image, channels);
    image.shape.channels = channels;
    image.full_shape.channels = channels;
}

}  // namespace dusknet
