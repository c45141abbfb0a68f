#pragma once

#include "base/json.h"
#include "base/safetensors.h"
#include "convert/hub/hub_files.h"
#include "convert/source_model.h"

namespace dusknet {

/// Reads a model of timm or of Transformers. `size` replaces the input's usual one.
SourceModel read_hub_model(HubFiles& files, std::optional<ImageSize> size);

/// The networks of one kind, from one library. To add one, see families.cpp.
struct ModelFamily {
    std::string_view description;

    /// Whether config.json describes one of them.
    bool (*includes)(const Json& config);

    /// Gives a model with its input, preprocessing and class names, but no layers.
    SourceModel (*describe)(const Json& config, HubFiles& files);

    void (*add_layers)(const Json& config, Safetensors& tensors, Draft& draft);
};

const std::vector<ModelFamily>& model_families();

}  // namespace dusknet
