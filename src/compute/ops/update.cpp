#include "compute/ops/update.h"

#include <cfloat>
#include <cmath>

#include "compute/cpu/simd/update.h"
#include "compute/kernel.h"
#include "compute/step_state.h"

namespace dusknet {
namespace {

/// NaN stays NaN.
constexpr float clip(float x, float limit) {
    return x > limit ? limit : (x < -limit ? -limit : x);
}

struct ApplyUpdate {
    UpdateRule rule;
    const float* step_state;
    const float* halted;
    cpu::UpdateArrays arrays;

    DUSKNET_PORTABLE void operator()(Index /*row*/, Index i) const {
        if (*halted != 0) {
            return;
        }
        const StepRates rates = StepState::load(step_state).rates;
        float& value = arrays.values[i];
        float& velocity = arrays.velocities[i];
        const float push =
            clip(arrays.gradients[i], rule.settings.gradient_limit) + rule.decay * value;
        float direction = 0;
        if (rule.optimizer == OptimizerKind::adam) {
            float& square = arrays.squares[i];
            velocity = rule.momentum * velocity + (1 - rule.momentum) * push;
            square = rule.square_momentum * square + (1 - rule.square_momentum) * push * push;
            direction = velocity * rates.velocity_correction /
                        (std::sqrt(square * rates.square_correction) + rule.epsilon);
        } else {
            velocity = rule.momentum * velocity + push;
            direction = rule.optimizer == OptimizerKind::nesterov ? push + rule.momentum * velocity
                                                                  : velocity;
        }
        value = clip(value - rates.learning_rate * rule.settings.rate_factor * direction,
                     rule.settings.value_limit);
    }
};

struct HaltUnlessFinite {
    const float* loss;
    float* halted;

    DUSKNET_PORTABLE void operator()(Index /*row*/, Index /*column*/) const {
        if (!(std::fabs(*loss) <= FLT_MAX)) {
            *halted = 1;
        }
    }
};

}  // namespace

void apply_update(const Update& update) {
    const ApplyUpdate op{update.rule,
                         update.step_state.read(),
                         update.halted.read(),
                         {update.gradients.read(), update.velocities.modify(),
                          update.squares.modify(), update.values.modify()}};
    const Index count = update.values.size();
    Device& device = update.values.device();
    if (device.gpu() != nullptr) {
        for_each_cell(device, 1, count, op);
    } else if (*op.halted == 0) {
        const StepRates rates = StepState::load(op.step_state).rates;
        constexpr Index line = aligned(1);
        cpu::parallel_rows(divide_up(count, line), line, [&](Range lines) {
            cpu::apply_update({lines.begin * line, std::min(lines.end * line, count)}, op.rule,
                              rates, op.arrays);
        });
    }
}

void halt_unless_finite(Span loss, Span halted) {
    for_each_cell(loss.device(), 1, 1, HaltUnlessFinite{loss.read(), halted.modify()});
}

}  // namespace dusknet
