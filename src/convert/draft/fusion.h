#pragma once

#include "convert/draft/draft.h"

namespace dusknet {

/// Drops the layers that no output needs, and repeated ones. Merges each normalization, scaling and
/// activation into the layer that it reads, if nothing else reads that, so that a plan runs them in
/// one kernel.
void fuse_layers(Draft& draft);

/// Of those that the outputs need.
Index count_general_layers(const Draft& draft);

}  // namespace dusknet
