#pragma once

#include "image/codecs/decoding.h"

namespace dusknet {

struct ImageFormat {
    std::string_view name;
    Decoded (*decode)(const Decoding&);  // null for a format that is known but cannot be read
    std::string_view extensions;         // parted by spaces

    /// How files start. A dot stands for any byte, and an underscore for white space.
    std::vector<std::string_view> signatures;
};

constexpr Index longest_image_signature = 32;
constexpr std::string_view camera_raw = "camera RAW";

/// Null if there is none.
const ImageFormat* format_by_name(const std::string& path);
const ImageFormat* format_by_content(std::string_view bytes);

/// The format to decode a file with. If there is none, throws an Error that says what the file is.
const ImageFormat& readable_format(const std::string& path, std::string_view bytes);

/// Says that a file is of a kind that cannot be read, and what to do.
[[noreturn]] void fail_as_unreadable(const std::string& path, std::string_view kind);

}  // namespace dusknet
