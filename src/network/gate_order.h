#pragma once

// Darknet's two forks store the gates of [gru] and [lstm] in different orders, in weights files of
// the same size. Only the version in the header tells them apart: pjreddie's writes 0.2.0, and
// AlexeyAB's 0.2.5 or, before that, 0.1.0.

#include "network/file_or_bytes.h"

namespace dusknet {

/// Major, minor and revision.
using WeightsVersion = std::array<std::int32_t, 3>;

/// The version that tells the order in which the model is saved.
WeightsVersion version_to_save(const Model& model);

/// A layer's own parameters, as a file of this version has them.
std::vector<Parameter*> parameters_in_file(Layer& layer, const WeightsVersion& version);

/// Throws if the layer has gates, and nothing tells their order in the weights.
void require_known_gate_order(const Model& model, const Layer& layer, const WeightsVersion& version,
                              const FileOrBytes& weights);

}  // namespace dusknet
