#pragma once

#include "convert/hub/modules.h"

namespace dusknet {

/// Adds HGNetV2, whose tensors' names start with `body`, and returns the output of each stage.
std::vector<Index> add_hgnet_stages(const Modules& modules, const std::string& body);

}  // namespace dusknet
