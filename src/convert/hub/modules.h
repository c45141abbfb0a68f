#pragma once

#include "base/safetensors.h"
#include "convert/draft/draft.h"

namespace dusknet {

/// Where a convolution's zeros go, if its window needs an odd number or its stride leaves a choice.
enum class Padding {
    centred,     // half of the window on each side, as is usual in PyTorch
    tensorflow,  // as few as give a pixel for each stride, with any odd one after the input
    none
};

/// Adds PyTorch's modules to a draft. A module is the start of its tensors' names, which go on with
/// ".weight" and the like. Each method takes those tensors, and calls its layer `name`.
struct Modules {
    Draft& draft;
    Safetensors& tensors;
    Padding padding = Padding::centred;
    float batch_norm_epsilon = variance_epsilon;
    float layer_norm_epsilon = variance_epsilon;

    bool has(const std::string& module) const {
        return tensors.has(module + ".weight");
    }

    /// A tensor's values, or none if the file lacks it.
    std::vector<float> take_any(const std::string& tensor) const;

    /// Leaves out the tensors whose names start so.
    void skip(std::string_view start) const;

    /// The same, with another rule for padding.
    Modules with(Padding other) const;

    /// The weights' shape gives the window and the groups.
    Index convolution(Index x, const std::string& module, const std::string& name,
                      Index stride = 1) const;

    /// A 1x1 convolution, for a linear module or for several that all read x.
    Index linear(Index x, const std::vector<std::string>& modules, const std::string& name) const;
    Index linear(Index x, const std::string& module, const std::string& name) const;

    Index batch_norm(Index x, const std::string& module) const;
    Index layer_norm(Index x, const std::string& module, const std::string& name) const;

    /// Weighs each channel by what two convolutions make of all channels' means.
    Index squeeze_and_excite(Index x, const std::string& squeeze, const std::string& excite,
                             const std::string& name, Activation between, Activation gate) const;

    /// The last linear module, which gives the logits.
    Index classifier(Index x, const std::string& module) const;
};

}  // namespace dusknet
