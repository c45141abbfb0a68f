// The part of unicode.h that the runtime needs, and that therefore does without ICU.

#include "base/unicode.h"

namespace dusknet {
namespace {

/// The bytes in the first character, or 0 if they are no character.
size_t length_of_character(std::string_view bytes) {
    const auto is_within = [&](size_t i, unsigned least, unsigned most) {
        return i < bytes.size() && static_cast<unsigned char>(bytes[i]) - least <= most - least;
    };
    if (is_within(0, 0, 0x7f)) {
        return 1;
    }
    // The second byte's limits rule out needlessly long forms, surrogates, and all past U+10FFFF.
    const auto first = static_cast<unsigned char>(bytes[0]);
    const unsigned least = first == 0xe0 ? 0xa0 : (first == 0xf0 ? 0x90 : 0x80);
    const unsigned most = first == 0xed ? 0x9f : (first == 0xf4 ? 0x8f : 0xbf);
    const size_t length = first < 0xe0 ? 2 : (first < 0xf0 ? 3 : 4);
    const bool is_whole = is_within(0, 0xc2, 0xf4) && is_within(1, least, most) &&
                          (length < 3 || is_within(2, 0x80, 0xbf)) &&
                          (length < 4 || is_within(3, 0x80, 0xbf));
    return is_whole ? length : 0;
}

}  // namespace

Index valid_utf8_length(std::string_view bytes) {
    std::string_view rest = bytes;
    for (size_t length = 0; !rest.empty() && (length = length_of_character(rest)) > 0;) {
        rest.remove_prefix(length);
    }
    return std::ssize(bytes) - std::ssize(rest);
}

}  // namespace dusknet
