#pragma once

#include "compute/buffer.h"
#include "compute/formulas/anchor_free_head.h"

namespace dusknet {

/// What the layers before an anchor-free head give for one level.
struct LevelLogits {
    Span boxes;
    Span scores;
    Span objectness;  // may be absent
};

/// Writes the level's cells of `decoded`, which is [sample][cell][field].
void decode_level(const AnchorFreeHead& head, const Level& level, Index batch,
                  const LevelLogits& logits, Span decoded);

/// Then adds the figures to those cells.
void decode_figures(const AnchorFreeHead& head, const Level& level, Index batch, Span numbers,
                    Span decoded);

}  // namespace dusknet
