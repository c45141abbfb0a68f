#pragma once

#include "compute/ops/softmax.h"
#include "layers/losses/loss.h"

namespace dusknet {

/// Of the softmax of the outputs that it is given. It takes class ids, or dense probabilities.
std::unique_ptr<Loss> make_cross_entropy_loss(const SoftmaxShape& slices);

}  // namespace dusknet
