#pragma once

// Rules for the paths that several jobs are given.

#include "network/model.h"

namespace dusknet {

/// The data set that the caller has chosen, or if that is empty, the one that the model's cfg
/// names.
std::string data_path_for(const Model& model, const std::string& chosen);

/// Throws if writing `output` might replace a model, as after a pattern such as *.weights.
void protect_model_from(const std::string& output, const std::string& cfg,
                        const std::string& weights);

}  // namespace dusknet
