#pragma once

#include <limits>

namespace dusknet {

/// With g = gradient + decay * value, and v the velocity:
enum class OptimizerKind {
    sgd,       // v = momentum * v + g;  value -= rate * v
    nesterov,  // the same v;  value -= rate * (g + momentum * v)
    adam,      // v and s are running means of g and g * g;  value -= rate * v / (sqrt(s) + epsilon)
    adamw,     // as Adam, but g is the gradient alone;  value -= rate * decay * value as well
};

constexpr float no_limit = std::numeric_limits<float>::infinity();

/// The settings that a layer's keys give to the update of one of its parameters.
struct UpdateSettings {
    float rate_factor = 1;
    float gradient_limit = no_limit;  // each value of the gradient is clipped to this, before decay
    float value_limit = no_limit;     // and each value to this, after the update

    bool takes_muon = false;

    bool operator==(const UpdateSettings&) const = default;
};

struct UpdateRule {
    OptimizerKind optimizer = OptimizerKind::sgd;
    float momentum = 0;         // Adam's B1
    float square_momentum = 0;  // Adam's B2
    float epsilon = 0;
    float decay = 0;
    UpdateSettings settings{};

    constexpr bool is_adam() const {
        return optimizer == OptimizerKind::adam || optimizer == OptimizerKind::adamw;
    }

    /// The decay that is added to the gradient.
    constexpr float coupled_decay() const {
        return optimizer == OptimizerKind::adamw ? 0 : decay;
    }

    /// The decay that is added to Adam's direction.
    constexpr float decoupled_decay() const {
        return decay - coupled_decay();
    }
};

struct MuonOptions {
    float rate_factor = 0;  // Muon's rate over learning_rate, or 0 if it is not used
    float momentum = 0;
    int iterations = 0;
    bool keeps_norm = false;  // in place of decay, the filters' mean square length is held at 1
};

/// The parts of an update that change with the step.
struct StepRates {
    float learning_rate = 0;

    // Adam's means start at zero. Multiplying by these makes up for that.
    float velocity_correction = 1;
    float square_correction = 1;

    float average_share = 0;  // of the step's weights, in their moving average
};

}  // namespace dusknet
