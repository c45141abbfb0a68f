#pragma once

#include <map>

#include "network/plan/plan.h"

namespace dusknet {

/// `forward`, `backward` and `update` are those of training.
enum class Stage { inference, forward, backward, update };

constexpr size_t stage_count = 4;

/// A number for each stage that a layer has gone through.
using ByStage = std::map<Stage, double>;

/// How one layer compares with the reference's.
struct LayerComparison {
    ByStage
        errors;  // the worst, as shares of the largest value, or in an update the largest change
    ByStage seconds;
};

/// All that the layers of a reference plan write in one step, in order. Another plan of the same
/// network then runs along it. Each of its results is compared with the reference's and replaced by
/// that, so every layer is judged alone: no error carries over, and no value crosses relu's kink.
class LayerTape {
public:
    /// `step` runs the plan, and waits for it. Throws if any result is NaN or infinite.
    LayerTape(Plan& reference, const std::function<void()>& step);

    /// `layers` has an entry for each layer.
    void compare(Plan& plan, const std::function<void()>& step,
                 std::vector<LayerComparison>& layers) const;

private:
    struct Recording {
        std::vector<std::vector<float>> tensors;
        double scale = 0;  // that errors are measured by
    };

    std::vector<Recording> recordings_;
};

/// Runs a step of inference layer by layer, and then each chain too. How far a chain is from its
/// own layers counts as an error of the last of them.
void compare_chains(Plan& plan, const std::function<void()>& step,
                    std::vector<LayerComparison>& layers);

}  // namespace dusknet
