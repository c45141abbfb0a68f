#pragma once

#include "base/safetensors.h"
#include "convert/draft/draft.h"

namespace dusknet {

/// What a library calls a convolution and its normalization, without ".weight" and the like.
struct UnitNames {
    std::string_view convolution;
    std::string_view normalization;
};

/// What a library calls the parts of a ResNet. Depths and widths follow from the tensors.
struct ResNetNames {
    std::vector<UnitNames> stem;  // those that the file has, in this order
    std::string_view block;       // from the numbers of the stage and of the block within it
    Index first_stage;

    // These follow the block's name.
    std::vector<UnitNames> branch;
    UnitNames shortcut;
    UnitNames pooled_shortcut{};  // one that shrinks by average pooling, and not by its stride
    std::string_view squeeze{};
    std::string_view excite{};

    std::string_view classifier;
};

/// What only a config can tell.
struct ResNetOptions {
    Activation activation = Activation::relu;  // after the stem and each sum; branches keep ReLU
    bool first_stage_shrinks = false;
    bool first_convolution_shrinks = false;  // in a bottleneck; otherwise the 3x3 one does
};

/// Adds the network to an empty draft, as far as the logits.
void draft_resnet(Draft& draft, Safetensors& tensors, const ResNetNames& names,
                  const ResNetOptions& options);

}  // namespace dusknet
