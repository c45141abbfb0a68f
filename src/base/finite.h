#pragma once

#include <cmath>

#include "base/index.h"

namespace dusknet {

bool all_finite(const float* values, Index count);

}  // namespace dusknet
