#pragma once

// A detector's samples: images whose boxes move with them.

#include "tasks/detect/training/box_labels.h"

namespace dusknet {

/// A sample's objects where they lie in its plain input, without the difficult ones.
std::vector<LabelledBox> boxes_in_input(const Samples& samples, Index sample,
                                        const InputSpec& input);

/// Writes a sample's input with the augmentation that the spec asks for, and returns its objects.
/// A mosaic or a mixup brings in other samples of the set.
std::vector<LabelledBox> read_distorted_scene(const Samples& samples, Index sample,
                                              const DataSpec& spec, Random random, float* input);

}  // namespace dusknet
