#pragma once

// Random changes to training images. Each is a function of the Random that it is given.

#include "base/random.h"
#include "data/samples.h"

namespace dusknet {

/// Writes a sample's input: scaled, turned, cropped, shifted, mirrored and recoloured.
void read_distorted_input(const Samples& samples, Index sample, const DataSpec& spec, Random random,
                          float* input);

/// Blacks out a square.
void cut_out(const DataSpec& spec, Random random, float* input);

/// The least size at which an image still has all the detail that training can use.
Shape size_for_training(const Shape& image, const DataSpec& spec);

}  // namespace dusknet
