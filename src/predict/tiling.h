#pragma once

// Looking at the parts of a large image at full resolution.

#include "tasks/task.h"

namespace dusknet {

/// The whole image, for the large objects. Then, unless that fits the network's input, tiles of the
/// input's size that cover it, and overlap by at least a fifth.
std::vector<Tile> cut_into_tiles(const Shape& image, const Shape& input);

}  // namespace dusknet
