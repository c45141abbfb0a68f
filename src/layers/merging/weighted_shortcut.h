#pragma once

#include "layers/layer.h"

namespace dusknet {

/// The [shortcut] that has a `weights_type`. `terms` are the previous layer, then those of `from`.
std::unique_ptr<Layer> make_weighted_shortcut(const LayerSetup& setup, std::vector<Input> terms,
                                              bool per_channel);

}  // namespace dusknet
