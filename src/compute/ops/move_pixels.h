#pragma once

#include "compute/buffer.h"
#include "compute/shape.h"

namespace dusknet {

/// Copies images, moved down and to the right by `shift` and then perhaps mirrored. What comes in
/// at an edge is the reflection of what was there.
void move_pixels(Index batch, const Shape& shape, Index shift, bool mirrors, Span x, Span y);

}  // namespace dusknet
