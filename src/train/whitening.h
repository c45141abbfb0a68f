#pragma once

#include "data/samples.h"
#include "network/model.h"

namespace dusknet {

/// If the first layer has init=whiten, gives it filters that take the training images' patches to
/// uncorrelated values of variance 1: each principal component, and then each with its sign turned.
void whiten_first_layer(Model& model, const Samples& train);

}  // namespace dusknet
