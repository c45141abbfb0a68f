#pragma once

#include "compute/launch/kernel.h"
#include "layers/losses/loss.h"

namespace dusknet {

/// A tensor that a loss reads, with its gradient if that is wanted.
struct LossTensor {
    const float* values = nullptr;
    float* gradient = nullptr;
    bool accumulate = false;

    static LossTensor of(const LossSource& source) {
        return {source.outputs.read(), source.gradient.open(), source.gradient.accumulate};
    }

    DUSKNET_PORTABLE void set_slope(Index at, float slope) const {
        if (gradient != nullptr) {
            add_or_set(gradient[at], slope, accumulate);
        }
    }
};

}  // namespace dusknet
