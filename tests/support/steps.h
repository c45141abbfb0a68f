#pragma once

#include "support/testing.h"
#include "train/trainer.h"

namespace dusknet {

/// A model in training, with starting weights and a random batch that depend on no device.
struct TrainingRig {
    Model model;
    Plan plan;
    Trainer trainer;
    Index step = 0;

    explicit TrainingRig(Model untrained);

    /// Takes steps, keeping as many under way as the trainer allows, and returns their losses.
    /// Each step has samples of its own: `samples` of them, or else a whole batch.
    Floats take_steps(Index count, Index samples = 0);
};

}  // namespace dusknet
