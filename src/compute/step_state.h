#pragma once

#include <cstring>

#include "base/random.h"
#include "compute/device.h"
#include "compute/formulas/update_rule.h"
#include "compute/launch/portable.h"

namespace dusknet {

/// What changes from one training step to the next. It travels in a buffer with the batch, not in
/// the arguments of kernels, so that a recorded step can be replayed.
struct StepState {
    Random random;
    StepRates rates;
    Index seen = 0;  // the samples of the run, with this step's, if every batch is whole

    /// The room that it takes in a buffer.
    static constexpr Index floats = aligned(8);

    void store(float* memory) const {
        std::memcpy(memory, this, sizeof(StepState));
    }

    DUSKNET_PORTABLE static StepState load(const float* memory) {
        StepState state;
        memcpy(static_cast<void*>(&state), memory, sizeof state);
        return state;
    }
};

static_assert(sizeof(StepState) <= bytes_of(StepState::floats));

}  // namespace dusknet
