#pragma once

#include "network/plan/plan.h"

namespace dusknet {

/// Remembers what a frozen backbone made of each validation sample. It gives the same at every
/// epoch, so later validations read no images, and run only the layers that learn.
class FrozenOutputs {
public:
    /// Null unless `plan` has such a backbone, runs on the CPU, and there is memory to spare.
    /// Samples are numbered from 0, and each has `target_floats` of targets.
    static std::unique_ptr<FrozenOutputs> make(Plan& plan, Index samples, Index target_floats);

    /// Whether these samples have been through forward(), since the frozen layers last changed.
    bool has(Range samples) const;

    /// Like Plan::forward(), and keeps the `targets` too. If it has the samples, it reads neither
    /// `input` nor `targets`, but fills in the latter.
    void forward(Range samples, Span input, float* targets);

private:
    FrozenOutputs(Plan& plan, Index target_floats) : plan_(plan), target_floats_(target_floats) {}

    Plan& plan_;
    Index target_floats_;
    std::vector<bool> is_frozen_;              // for each layer: whether nothing up to it learns
    std::vector<std::vector<float>> outputs_;  // [layer][sample][value], if anything else reads it
    std::vector<float> targets_;
    std::vector<Index> versions_;  // of the frozen parameters that each sample was kept for
};

}  // namespace dusknet
