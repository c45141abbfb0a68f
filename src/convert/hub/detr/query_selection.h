#pragma once

#include "convert/hub/detr/transformer_modules.h"

namespace dusknet {

/// Layers with a row for each query.
struct Queries {
    Index features;
    Index boxes;
    Index scores;
};

/// Each cell of each level proposes an object, and the `count` surest become the queries.
Queries select_queries(const TransformerModules& modules, const std::vector<Index>& levels,
                       Index count);

/// Moves boxes by `changes` to the logits of their centres and sides.
Index refine_boxes(Draft& draft, Index changes, Index boxes, const std::string& name);

}  // namespace dusknet
