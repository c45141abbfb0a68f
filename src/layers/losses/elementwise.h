#pragma once

#include "compute/formulas/activation.h"
#include "compute/launch/kernel.h"
#include "compute/ops/axpby.h"
#include "layers/losses/loss.h"

namespace dusknet {

/// Sums a rule's losses over one sample, and writes their gradients.
template <class Rule>
struct SumOverOutputs {
    using Value = Sum;
    Rule rule;
    Index sample_size;
    const float* outputs;
    const float* targets;
    float* losses;
    float weight;
    float* gradient;
    bool accumulate;

    DUSKNET_PORTABLE Sum term(Index sample, Index i) const {
        const Index at = sample * sample_size + i;
        const Tangent loss = rule(outputs[at], targets[at]);
        if (gradient != nullptr) {
            add_or_set(gradient[at], weight * loss.slope, accumulate);
        }
        return {loss.value};
    }

    DUSKNET_PORTABLE void finish(Index sample, Sum total) const {
        losses[sample] = total.value;
    }
};

/// A loss that takes dense targets, and compares each output with its own target alone.
/// rule(output, target) gives the loss to report, and the slope for training to follow.
template <class Rule>
class ElementwiseLoss : public Loss {
public:
    explicit ElementwiseLoss(const Shape& outputs, Rule rule = {})
        : sample_size_(outputs.size()), rule_(rule) {}

    Index workspace_size(Index batch) const override {
        return batch;
    }

    void measure(const LossOperands& operands) const override {
        const LossSource& source = operands.sources[0];
        const Span losses = operands.workspace;
        reduce_rows(
            source.outputs.device(), operands.batch, sample_size_,
            SumOverOutputs<Rule>{rule_, sample_size_, source.outputs.read(),
                                 operands.targets.read(), losses.overwrite(), operands.weight,
                                 source.gradient.open(), source.gradient.accumulate});
        sum_each_row(1, operands.batch, losses, operands.total);
    }

private:
    Index sample_size_;
    Rule rule_;
};

}  // namespace dusknet
