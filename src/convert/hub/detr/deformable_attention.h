#pragma once

#include "convert/hub/detr/transformer_modules.h"

namespace dusknet {

/// Each head of each query looks at a few points around the query's box, on each level of the
/// image, and takes a weighted mean of the values there.
struct DeformableAttention {
    const TransformerModules& modules;
    std::vector<Index> points;  // of a head, on each level
    double reach;               // an offset of 1 is this share of the box, over the level's points

    /// Takes a level's values from [y][x][channel] to [head][y][x][channel].
    Index split_into_heads(Index image, const std::string& name) const;

    /// `values` come from split_into_heads(). A box is its centre and its sides, from 0 to 1.
    Index attend(Index queries, Index boxes, const std::vector<Index>& values,
                 const std::string& module, const std::string& name) const;

private:
    Index place_points(Index queries, Index boxes, const std::string& module,
                       const std::string& name) const;
};

}  // namespace dusknet
