#pragma once

#include "image/decoding.h"

namespace dusknet {

constexpr std::string_view exif_prefix{"Exif\0\0", 6};

/// From 1 to 8, where 1 is upright, of EXIF data with or without its prefix.
int exif_orientation(std::string_view exif);

/// Whether an orientation exchanges height and width.
constexpr bool lies_on_its_side(int orientation) {
    return orientation >= 5 && orientation <= 8;
}

/// Moves no pixel: the view's strides do the turning.
Image turn_upright(Decoded decoded);

}  // namespace dusknet
