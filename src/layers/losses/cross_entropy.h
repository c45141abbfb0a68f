#pragma once

#include "compute/ops/softmax.h"
#include "layers/losses/loss.h"

namespace dusknet {

/// The cross-entropy of the softmax of the outputs that it is given. It takes class ids, or dense
/// probabilities. A sample is `rows` of that shape, and its loss is their mean.
std::unique_ptr<Loss> make_cross_entropy_loss(const SoftmaxShape& slices, Index rows = 1);

}  // namespace dusknet
