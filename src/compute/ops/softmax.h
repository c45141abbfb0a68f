#pragma once

#include "compute/buffer.h"
#include "compute/shape.h"

namespace dusknet {

/// A softmax of x / temperature over each of `groups` equal slices of a sample. The slices are
/// cut in the order of files, [channels][height][width].
struct SoftmaxShape {
    Shape shape;
    Index groups = 1;
    float temperature = 1;

    /// Whether the "samples" are a sequence's tokens, each of one pixel and one group. They are so
    /// many that the CPU has a kernel for them.
    bool is_of_tokens = false;

    constexpr Index length() const {
        return shape.size() / groups;
    }

    /// In floats, for any of the ops below.
    constexpr Index workspace(Index batch) const {
        return aligned(3 * batch * groups);
    }
};

void softmax(const SoftmaxShape& shape, Index batch, Span x, Span y, Span workspace);

void softmax_backward(const SoftmaxShape& shape, Index batch, Span y, Span dy,
                      const GradientTarget& dx, Span workspace);

/// The probabilities that a softmax should give.
struct SoftmaxTargets {
    Span values;
    bool are_class_ids;  // one number for each sample, which stands for a 1 at that output

    /// If given, each target is multiplied by that of its output. They are in the order of files.
    Span class_weights{};
};

/// Writes -sum(target * log(softmax(x))) for each slice. If `dx` is given, it receives
/// scale * (softmax(x) - target): as in Darknet, that is not divided by the temperature.
/// With class weights, the softmax there is multiplied by the sum of the slice's weighted targets.
void cross_entropy(const SoftmaxShape& shape, Index batch, Span x, const SoftmaxTargets& targets,
                   Span losses, float scale, const GradientTarget& dx, Span workspace);

}  // namespace dusknet
