#pragma once

#include "compute/gpu/step_queue.h"
#include "network/test_views.h"

namespace dusknet {

/// How many of `samples` to take through an inference plan at once.
Index inference_batch(const Architecture& architecture, Index samples);

/// Takes batches from the host through an inference plan, and brings one layer's output back.
class Predictor {
public:
    /// Any layer but the plan's last needs an unfused plan.
    Predictor(Plan& plan, Index layer);

    explicit Predictor(Plan& plan)
        : Predictor(plan, plan.options().last_layer.value_or(plan.layers().back()->index)) {}

    /// Where the next batch goes.
    float* next_input() {
        return queue_->next_input();
    }

    /// How many areas next_input() takes turns with.
    Index input_areas() const {
        return queue_->capacity();
    }

    /// The outputs for the first `samples` of that batch, valid until the next call.
    const float* predict(Index samples);

private:
    Plan& plan_;
    std::optional<TestViews> views_;  // for the last layer
    Buffer input_;
    std::unique_ptr<StepQueue> queue_;
};

}  // namespace dusknet
