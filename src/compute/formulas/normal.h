#pragma once

#include <cmath>
#include <numbers>

#include "base/random.h"
#include "compute/launch/portable.h"

namespace dusknet {

/// A draw with mean 0 and deviation 1, by the Box-Muller transform.
DUSKNET_PORTABLE inline float normal_at(Random random, Index position) {
    const float radius = std::sqrt(-2 * std::log(1 - random.uniform(2 * position)));
    return radius * std::cos(2 * std::numbers::pi_v<float> * random.uniform(2 * position + 1));
}

}  // namespace dusknet
