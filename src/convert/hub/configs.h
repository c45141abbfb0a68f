#pragma once

// What timm's and Transformers' configs say of any image classifier, whatever its layers.

#include "base/json.h"
#include "convert/hub/hub_files.h"
#include "convert/source_model.h"

namespace dusknet {

/// Errors call the file `name`.
Json parse_config(std::string_view text, std::string_view name);

/// A field as text, or `fallback` if it is missing or null.
std::string word_in(const Json& config, std::string_view key, const std::string& fallback);

/// A field that names one of Transformers' activations.
Activation activation_in(const Json& config, std::string_view key, const std::string& fallback);

/// Each gives a model with its input, preprocessing and class names, but no layers.
SourceModel describe_timm_model(const Json& config, HubFiles& files);
SourceModel describe_transformers_model(const Json& config, HubFiles& files);

}  // namespace dusknet
