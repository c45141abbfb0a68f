#pragma once

#include "compute/buffer.h"
#include "compute/formulas/query_head.h"
#include "compute/shape.h"

namespace dusknet {

/// Gives each query its box in pixels of `image`, and then its probabilities. With a softmax, all
/// but the greatest of those are 0.
void decode_queries(const QueryHead& head, const Shape& image, Index batch, Span boxes, Span scores,
                    Span decoded);

}  // namespace dusknet
