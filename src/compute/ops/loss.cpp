#include "compute/ops/loss.h"

#include <cfloat>
#include <cmath>

#include "compute/kernel.h"
#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

struct Cost {
    using Value = Sum;
    LossKind kind;
    Index sample_size;
    const float* outputs;
    const float* targets;
    float* losses;
    float weight;
    float* gradient;

    DUSKNET_PORTABLE Sum term(Index sample, Index i) const {
        const Index at = sample * sample_size + i;
        const bool masked = kind == LossKind::masked && targets[at] == masked_target;
        const float difference = masked ? 0 : outputs[at] - targets[at];
        const float distance = std::fabs(difference);
        const bool squared = kind != LossKind::l1 && (kind != LossKind::smooth || distance < 1);
        if (gradient != nullptr) {
            const float sign = distance > 0 ? std::copysign(1.0F, difference) : 0;
            gradient[at] = weight * (squared ? difference : sign);
        }
        if (squared) {
            return {distance * distance};
        }
        return {kind == LossKind::l1 ? distance : 2 * distance - 1};
    }

    DUSKNET_PORTABLE void finish(Index sample, Sum total) const {
        losses[sample] = total.value;
    }
};

/// The greatest value so far and its class. The lowest class wins a tie.
struct Leader {
    float value = -FLT_MAX;
    Index index = -1;

    DUSKNET_PORTABLE static Leader of(Leader a, Leader b) {
        return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a;
    }
};

struct Leaders {
    Leader output;
    Leader target;

    DUSKNET_PORTABLE static Leaders combine(Leaders a, Leaders b) {
        return {Leader::of(a.output, b.output), Leader::of(a.target, b.target)};
    }
};

struct Correct {
    using Value = Leaders;
    Shape shape;
    const float* outputs;
    const float* targets;
    float* correct;

    DUSKNET_PORTABLE Leaders term(Index sample, Index i) const {
        const Index at = sample * shape.size() + shape.position_of(i);
        return {{outputs[at], i}, {targets[at], i}};
    }

    DUSKNET_PORTABLE void finish(Index sample, Leaders leaders) const {
        correct[sample] = leaders.output.index == leaders.target.index ? 1 : 0;
    }
};

}  // namespace

void measure_loss(const Loss& loss, Index batch, Span outputs, Span targets,
                  const GradientTarget& total, float weight, Span gradient, Span workspace) {
    const Span losses = workspace.from(loss.slices.workspace(batch));
    weight *= loss.scale;
    if (loss.kind == LossKind::cross_entropy) {
        cross_entropy(loss.slices, batch, outputs, targets, losses, weight, gradient, workspace);
    } else {
        const Index size = loss.slices.shape.size();
        reduce_rows(outputs.device(), batch, size,
                    Cost{loss.kind, size, outputs.read(), targets.read(), losses.overwrite(),
                         weight, gradient.overwrite()});
    }
    sum_each_row(1, batch * loss.slices.groups, losses, total);
}

void count_correct(const Shape& shape, Index batch, Span outputs, Span targets,
                   const GradientTarget& total, Span workspace) {
    reduce_rows(outputs.device(), batch, shape.size(),
                Correct{shape, outputs.read(), targets.read(), workspace.overwrite()});
    sum_each_row(1, batch, workspace, total);
}

}  // namespace dusknet
