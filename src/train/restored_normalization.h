#pragma once

// An exported network has its batch normalization folded into its convolutions, and learns badly
// without it. restore_normalization=1 gives it back, and leaves the network's results as they were.

#include "data/samples.h"
#include "network/model.h"

namespace dusknet {

/// With batch_normalize=1 in each hidden convolution that learns.
Cfg cfg_with_normalization(const Model& model);

/// Gives starting values to the normalization that `model` has and `folded` lacks, among the first
/// `layers` layers. The statistics are those of some of the samples.
void restore_normalization(Model& folded, Index layers, const Samples& samples, Model& model);

}  // namespace dusknet
