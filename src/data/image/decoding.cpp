#include "data/image/decoding.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>

#include "base/fail.h"
#include "base/text.h"
#include "data/image/decoding_memory.h"
#include "data/image/image_formats.h"

namespace dusknet {

void Decoding::check_size(const Shape& shape) const {
    if (shape.height < 1 || shape.width < 1) {
        fail_as_damaged(fmt::format("its size is {}x{}", shape.width, shape.height));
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
    Pixels pixels(static_cast<std::uint8_t*>(std::calloc(shape.size(), 1)), std::free);
    if (!pixels) {
        throw std::bad_alloc();
    }
    return {std::move(pixels), shape, shape};
}

void convert_channels(Decoded& image, Index channels) {
    const Index stored = image.shape.channels;
    if (stored == channels) {
        return;
    }
    Decoded converted = blank_image({channels, image.shape.height, image.shape.width});
    const std::uint8_t* from = image.row(0);
    std::uint8_t* to = converted.row(0);
    const Index colour_step = stored >= 3 ? 1 : 0;  // grey stands for all three colours
    for (Index i = 0; i < converted.shape.pixels(); ++i, from += stored, to += channels) {
        if (channels >= 3) {
            to[0] = from[0];
            to[1] = from[colour_step];
            to[2] = from[2 * colour_step];
        } else {
            to[0] = grey_of(from[0], from[colour_step], from[2 * colour_step]);
        }
        if (channels % 2 == 0) {
            to[channels - 1] = stored % 2 == 0 ? from[stored - 1] : 255;
        }
    }
    image.pixels = std::move(converted.pixels);
    image.shape.channels = channels;
    image.full_shape.channels = channels;
}

}  // namespace dusknet
