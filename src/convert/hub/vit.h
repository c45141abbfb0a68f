#pragma once

#include "base/safetensors.h"
#include "convert/draft/draft.h"

namespace dusknet {

/// What a family of Transformers calls the parts of a vision transformer, where families differ.
struct VitNames {
    std::string_view body;  // the prefix of all but the classifier, in a model that has one

    // These follow the block's name.
    std::string_view attention_norm;
    std::string_view mlp_norm;
    std::string_view expand;
    std::string_view contract;
};

/// What only a config can tell.
struct VitOptions {
    Index heads = 1;
    float epsilon = 0;
    Activation activation = Activation::exact_gelu;
};

/// Adds the network to an empty draft, as far as the logits; or if it has no classifier, as far as
/// the class token's features. Positions are interpolated to the draft's input.
void draft_vit(Draft& draft, Safetensors& tensors, const VitNames& names,
               const VitOptions& options);

}  // namespace dusknet
