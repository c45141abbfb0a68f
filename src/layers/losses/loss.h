#pragma once

// How far a network's outputs are from their targets. Each loss has a file in this folder, which
// GPU=1 compiles with nvcc, so these files must not include fmt.

#include <span>

#include "compute/buffer.h"
#include "spec/data_spec.h"

namespace dusknet {

/// A layer that a loss reads.
struct LossSource {
    Span outputs;
    GradientTarget gradient;  // absent in inference, and if nothing up to that layer learns
};

struct LossOperands {
    Index batch;
    std::span<const LossSource> sources;  // most losses have one
    Span targets;
    TargetSpec target_form;
    Span step_state;       // a StepState, in training
    GradientTarget total;  // for the sum of the samples' losses, and then that of each part
    float weight;          // multiplies the gradient
    Span workspace;
    Span class_weights{};  // if given, how much each class counts
};

class Loss {
public:
    virtual ~Loss() = default;

    /// One that takes class ids must take dense targets too, since mixup and the C API give those.
    virtual TargetKind target_kind() const {
        return TargetKind::dense;
    }

    /// The names of the terms that it is the sum of, if they are worth reporting.
    virtual std::vector<std::string> parts() const {
        return {};
    }

    /// In floats.
    virtual Index workspace_size(Index batch) const = 0;

    virtual void measure(const LossOperands& operands) const = 0;

    /// Whether a dense target of this value means "unknown", so that metrics skip it too.
    virtual bool ignores(float /*target*/) const {
        return false;
    }
};

}  // namespace dusknet
