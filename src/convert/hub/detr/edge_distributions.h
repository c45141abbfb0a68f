#pragma once

#include "convert/hub/detr/transformer_modules.h"

namespace dusknet {

/// D-FINE gives each edge of a box a distribution over bins, which are distances from a first
/// guess. `logits` have the bins of the left, top, right and bottom edges, for each query.
struct EdgeDistributions {
    const TransformerModules& modules;
    double bound;  // the last bin but one is this many steps away, and the last twice as many
    double steps_in_side;

    /// Gives [query][edge][bin].
    Index probabilities(Index logits, const std::string& name) const;

    /// Moves each edge of the first guesses by its distribution's mean.
    Index boxes(Index probabilities, Index guesses, const std::string& name) const;

    /// What is added to a query's scores for how sharp its distributions are, judging by each
    /// one's `top` likeliest bins.
    Index quality(Index probabilities, Index top, const std::string& module,
                  const std::string& name) const;
};

}  // namespace dusknet
