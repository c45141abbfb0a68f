#pragma once

#include <cstdint>

#include "base/index.h"

namespace dusknet::cpu {

/// sums += weight * bytes, for as many whole vectors as fit. Returns how many values that is.
Index add_weighted_bytes(const std::uint8_t* bytes, Index count, float weight, float* sums);

}  // namespace dusknet::cpu
