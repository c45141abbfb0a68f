#pragma once

#include "compute/step_state.h"
#include "data/batch_reader.h"
#include "network/plan/plan.h"

namespace dusknet {

/// All that a step takes from the host lies in one buffer, so that it goes to a GPU in one copy:
/// a StepState, the inputs, then the targets.
class BatchLayout {
public:
    /// `input_floats` is the room for one input, or for its InputDescriptor.
    BatchLayout(Index input_floats, const TargetSpec& targets, Index samples)
        : samples_(samples), input_floats_(input_floats), targets_(targets) {}

    /// In floats.
    Index size() const {
        return target_offset(samples_);
    }

    HostBatch in(float* memory) const {
        return {memory + input_offset(0), memory + target_offset(0)};
    }

    Span inputs(Span batch) const {
        return batch.from(input_offset(0));
    }

    /// The targets of the samples from `first` on.
    TargetBatch targets(Span batch, Index first = 0) const {
        return {batch.from(target_offset(first)), targets_};
    }

private:
    Index input_offset(Index sample) const {
        return StepState::floats + sample * input_floats_;
    }

    Index target_offset(Index sample) const {
        return aligned(input_offset(samples_)) + sample * targets_.floats();
    }

    Index samples_;
    Index input_floats_;
    TargetSpec targets_;
};

}  // namespace dusknet
