#pragma once

#include <vector>

#include "compute/shape.h"

namespace dusknet {

struct Prediction {
    Index number;       // of the class
    float probability;  // or just its output, unless gives_probabilities()
};

/// A classifier's `top` greatest outputs, in falling order. Unless `threshold` is 0, only those
/// above it.
std::vector<Prediction> rank_classes(const Shape& shape, const float* outputs, Index top,
                                     float threshold);

}  // namespace dusknet
