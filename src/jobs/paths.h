#pragma once

#include "network/model.h"

namespace dusknet {

/// The data set that the caller has chosen, or if that is empty, the one that the model's cfg
/// names.
std::string data_path_for(const Model& model, const std::string& chosen);

}  // namespace dusknet
