#pragma once

#include "network/architecture.h"

namespace dusknet {

/// For a network that ends with [multilabel]: the probability that each class must pass.
inline const Parameter& thresholds_of(const Architecture& network) {
    return *network.layers.back()->parameters()[0];
}

}  // namespace dusknet
