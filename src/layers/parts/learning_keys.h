#pragma once

// The keys that say how a layer's parameters start, learn and are shared.

#include "layers/layer.h"

namespace dusknet {

/// Weights with a row for each output, which start as `init` says. `fan_out` counts the outputs
/// that one input reaches.
Parameter declare_weights(Section& options, const std::array<Parameter::Axis, 3>& file_axes,
                          Index fan_out);

Initializer read_bias_initializer(Section& options);

/// Reads the keys that any layer takes, once its constructor has run. `stopbackward` freezes the
/// earlier layers too.
void read_learning_keys(const LayerSetup& setup, Layer& layer);

}  // namespace dusknet
