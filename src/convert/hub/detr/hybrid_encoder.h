#pragma once

#include "base/json.h"
#include "convert/hub/modules.h"

namespace dusknet {

/// The encoder of RT-DETR and D-FINE. It takes the backbone's last stages as its levels, attends
/// within the coarsest, and then mixes neighbours, down to the finest level and up again. Returns
/// an image for each level, the finest first.
std::vector<Index> add_hybrid_encoder(const Json& config, const Modules& modules,
                                      const std::vector<Index>& stages);

}  // namespace dusknet
