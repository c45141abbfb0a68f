#pragma once

// timm's MobileNets and EfficientNets, which are all stages of the same few kinds of block.

#include "base/json.h"
#include "convert/hub/modules.h"

namespace dusknet {

bool is_timm_mobilenet(const Json& config);

/// Adds the network to an empty draft, as far as the logits.
void add_timm_mobilenet(const Json& config, Safetensors& tensors, Draft& draft);

}  // namespace dusknet
