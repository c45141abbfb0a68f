#pragma once

// Giving a network's parameters their values, and Darknet's .weights files.

#include <cstdint>

#include "network/plan/plan.h"

namespace dusknet {

/// Draws starting values for the layers from `first_layer` on.
void initialize_weights(Plan& network, std::uint64_t seed, Index first_layer = 0);

/// From another plan of the same architecture.
void copy_weights(Plan& from, Plan& to);

/// The file must hold exactly the network's parameters. Returns its count of samples trained on.
Index load_weights(Plan& network, const std::string& path);

/// The same from a file's bytes, which errors call `name`.
Index load_weights(Plan& network, std::string_view bytes, const std::string& name);

/// For starting to train: the file may end at any layer, or `keep_layers` may say how many layers
/// to take from it (all but that many, if negative). Returns the first layer that was not loaded.
Index load_first_layers(Plan& network, const std::string& path, std::optional<Index> keep_layers);

/// Writes format 0.2. `seen` counts the samples trained on. Refuses values that are not finite.
void save_weights(const Plan& network, const std::string& path, Index seen);

/// The same for the first `layer_count` layers.
void save_first_layers(const Plan& network, const std::string& path, Index seen, Index layer_count);

}  // namespace dusknet
