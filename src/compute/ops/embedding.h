#pragma once

// Looking ids up in a table. Ids are whole numbers held in floats, and the table is [id][channel].

#include "compute/buffer.h"

namespace dusknet {

struct EmbeddingShape {
    Index vocabulary;
    Index channels;
};

/// Gives each of `count` ids its row. An id that the table lacks gets NaN.
void embed(const EmbeddingShape& shape, Index count, Span ids, Span table, Span y);

/// Adds each id's gradient to its row, in the order of the ids, so that the sums repeat exactly.
void embed_backward(const EmbeddingShape& shape, Index count, Span ids, Span dy,
                    const GradientTarget& table);

}  // namespace dusknet
