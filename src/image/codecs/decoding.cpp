#include "image/codecs/decoding.h"

#include <fmt/format.h>

#include <cerrno>

#include "base/fail.h"
#include "base/spelling.h"
#include "base/text.h"
#include "image/codecs/image_formats.h"
#include "image/decoding_memory.h"

namespace dusknet {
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

}  // namespace dusknet
