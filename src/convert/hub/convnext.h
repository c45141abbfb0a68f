#pragma once

#include "base/json.h"
#include "convert/hub/modules.h"

namespace dusknet {

bool is_timm_convnext(const Json& config);

/// Adds the network to an empty draft, as far as the logits.
void add_timm_convnext(const Json& config, Safetensors& tensors, Draft& draft);

}  // namespace dusknet
