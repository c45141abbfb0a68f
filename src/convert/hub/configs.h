#pragma once

// What timm's and Transformers' configs say of any model, whatever its layers.

#include "convert/hub/config_fields.h"
#include "convert/hub/hub_files.h"
#include "convert/source_model.h"

namespace dusknet {

/// Each gives a model with its input, preprocessing and class names, but no layers.
SourceModel describe_timm_model(const Json& config, HubFiles& files);
SourceModel describe_transformers_model(const Json& config, HubFiles& files);
SourceModel describe_transformers_detector(const Json& config, HubFiles& files);

}  // namespace dusknet
