#pragma once

#include "base/array.h"
#include "data/samples.h"

namespace dusknet {

/// Pairs the rows of two arrays. `y` is absent for an autoencoder.
std::unique_ptr<Samples> make_array_samples(Array x, std::optional<Array> y, const DataSpec& spec);

}  // namespace dusknet
