#pragma once

#include <memory>

#include "compute/int8/quantized_weights.h"
#include "layers/layer.h"

namespace dusknet {

/// What makes a model run in 8-bit integers.
struct Quantization {
    /// For the input and then each layer's output, whether or not a plan keeps that in bytes.
    std::vector<Coding> codings;

    /// For each layer. Null unless it is quantized.
    std::vector<std::shared_ptr<const QuantizedWeights>> weights;

    Coding coding_of(Index layer) const {
        return codings[layer - network_input];
    }
};

}  // namespace dusknet
