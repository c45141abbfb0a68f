#pragma once

// Finding small objects in a large image, by looking at parts of it at full resolution.

#include "image/image.h"
#include "predict/detection.h"

namespace dusknet {

/// Part of an image, in pixels.
struct Tile {
    Range rows;
    Range columns;

    ImageView of(const ImageView& image) const;
};

/// The whole image, for the large objects. Then, unless that fits the network's input, tiles of the
/// input's size that cover it, and overlap by at least a fifth.
std::vector<Tile> cut_into_tiles(const Shape& image, const Shape& input);

/// The smallest box around both.
constexpr Box hull_of(const Box& a, const Box& b) {
    return box_between(std::min(a.left(), b.left()), std::min(a.top(), b.top()),
                       std::max(a.right(), b.right()), std::max(a.bottom(), b.bottom()));
}

/// Takes each tile's detections to the whole image, and lists each object once, likeliest first.
/// Two boxes of a class are one object if their IoU is above `limit` within the area that both
/// tiles show. A box that a tile's edge has cut gives way to a whole one, or is joined with the
/// other parts.
std::vector<Detection> merge_tiles(const Shape& image, const std::vector<Tile>& tiles,
                                   const std::vector<std::vector<Detection>>& found, float limit);

}  // namespace dusknet
