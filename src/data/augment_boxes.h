#pragma once

// A detector's samples: images whose boxes move with them.

#include "base/random.h"
#include "data/samples.h"

namespace dusknet {

/// A sample's objects where they lie in its plain input, without the difficult ones.
std::vector<LabelledBox> boxes_in_input(const Samples& samples, Index sample,
                                        const InputSpec& input);

/// Writes a sample's input with the augmentation that the spec asks for, and returns its objects.
/// A mosaic or a mixup brings in other samples of the set.
std::vector<LabelledBox> read_distorted_scene(const Samples& samples, Index sample,
                                              const DataSpec& spec, Random random, float* input);

/// The most objects that either of those can return.
Index most_boxes_in_scene(const Samples& samples, const Augmentation& augmentation);

}  // namespace dusknet
