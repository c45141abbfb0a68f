#pragma once

#include "compute/buffer.h"

namespace dusknet {

/// Which values are dropped is a function of the step's random key, the layer, the sample's place
/// in the step's batch and the value's place in the sample. No mask is stored.
struct DropoutMask {
    float probability;
    Span step_state;
    Index layer;
    Index first_sample;
};

/// Zeroes the dropped values and scales the others by 1 / (1 - probability). The backward pass is
/// the same call on the gradient.
void apply_dropout(const DropoutMask& mask, Index batch, Index sample_size, Span x,
                   const GradientTarget& y);

}  // namespace dusknet
