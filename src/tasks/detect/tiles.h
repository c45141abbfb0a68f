#pragma once

#include "tasks/task.h"

namespace dusknet {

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
