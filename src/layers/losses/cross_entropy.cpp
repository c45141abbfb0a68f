#include "layers/losses/cross_entropy.h"

#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

class CrossEntropyLoss final : public Loss {
public:
    CrossEntropyLoss(const SoftmaxShape& slices, Index rows) : slices_(slices), rows_(rows) {}

    TargetKind target_kind() const override {
        return TargetKind::class_id;
    }

    /// The softmax's own, and then a loss for each slice.
    Index workspace_size(Index batch) const override {
        return slices_.workspace(batch * rows_) + batch * rows_ * slices_.groups;
    }

    void measure(const LossOperands& operands) const override {
        const LossSource& source = operands.sources[0];
        const Index batch = operands.batch * rows_;
        const float share = 1 / static_cast<float>(rows_);
        const Span losses = operands.workspace.from(slices_.workspace(batch));
        cross_entropy(slices_, batch, source.outputs,
                      {operands.targets, operands.target_form.kind == TargetKind::class_id,
                       operands.class_weights},
                      losses, share * operands.weight, source.gradient, operands.workspace);
        if (rows_ > 1) {
            axpby(batch, share, losses, 0, losses);
        }
        sum_each_row(1, batch * slices_.groups, losses, operands.total);
    }

private:
    SoftmaxShape slices_;
    Index rows_;
};

}  // namespace

std::unique_ptr<Loss> make_cross_entropy_loss(const SoftmaxShape& slices, Index rows) {
    return std::make_unique<CrossEntropyLoss>(slices, rows);
}

}  // namespace dusknet
