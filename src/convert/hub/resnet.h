#pragma once

#include "base/json.h"
#include "convert/hub/modules.h"

namespace dusknet {

/// What a library calls a convolution and its normalization, without ".weight" and the like.
struct UnitNames {
    std::string_view convolution;
    std::string_view normalization;
};

/// What a library calls the parts of a ResNet. Depths and widths follow from the tensors.
struct ResNetNames {
    std::string body;             // comes before all the others
    std::vector<UnitNames> stem;  // those that the file has, in this order
    std::string_view block;       // from the numbers of the stage and of the block within it
    Index first_stage;

    // These follow the block's name.
    std::vector<UnitNames> branch;
    UnitNames shortcut;
    UnitNames pooled_shortcut;  // one that shrinks by average pooling, and not by its stride
};

/// What only a config can tell.
struct ResNetOptions {
    Activation activation = Activation::relu;  // after the stem and each sum; branches keep ReLU
    bool first_stage_shrinks = false;
    bool first_convolution_shrinks = false;  // in a bottleneck; otherwise the 3x3 one does
};

/// Takes names such as resnet50d, wide_resnet50_2 and seresnext50_32x4d. Other ResNets of timm's
/// differ in ways that their tensors do not show, as resnetblur50 and resnet50_gn do.
bool is_timm_resnet_name(std::string_view architecture);

ResNetNames timm_resnet_names(std::string body);
ResNetNames transformers_resnet_names(std::string body);

/// From a config of Transformers.
ResNetOptions read_resnet_options(const Json& config);

/// Adds the layers to an empty draft. Returns the output of the stem, and of each stage.
std::vector<Index> add_resnet_stages(const Modules& modules, const ResNetNames& names,
                                     const ResNetOptions& options);

}  // namespace dusknet
