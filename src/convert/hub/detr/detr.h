#pragma once

// Transformers' detectors whose queries each find one object. Each add_ function adds the network
// to an empty draft, as far as its [detr] head.

#include "base/json.h"
#include "convert/hub/modules.h"

namespace dusknet {

bool is_detr(const Json& config);
void add_detr_network(const Json& config, Safetensors& tensors, Draft& draft);

bool is_rt_detr(const Json& config);
bool is_d_fine(const Json& config);

/// For both versions of RT-DETR, and for D-FINE, which builds on them.
void add_rt_detr_network(const Json& config, Safetensors& tensors, Draft& draft);

}  // namespace dusknet
