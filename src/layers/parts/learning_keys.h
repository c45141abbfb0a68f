#pragma once

// The keys that say how a layer's parameters start, learn and are shared.

#include "layers/layer.h"

namespace dusknet {

/// How many inputs each output has, and how many outputs each input.
struct Fans {
    double in;
    double out;
};

Initializer read_weight_initializer(Section& options, Fans fans);
Initializer read_bias_initializer(Section& options);

/// The keys that any layer takes. It must be built, and `setup.earlier` may become frozen.
void read_learning_keys(const LayerSetup& setup, Layer& layer);

}  // namespace dusknet
