#pragma once

// What the pictures of the worst results share.

#include "data/samples.h"
#include "image/canvas.h"

namespace dusknet::worst_sheet {

constexpr Index photo_side = 560;
constexpr Index photo_gap = 12;
constexpr Index text_height = 24;
constexpr Colour backdrop{34, 34, 38};
constexpr Colour lettering{235, 235, 235};

/// With a long side of photo_side.
Canvas load_photo(const std::string& path);

/// Throws if saving a picture there would replace one of the samples' files.
void protect_samples_from(const std::string& path, const Samples& samples);

}  // namespace dusknet::worst_sheet
