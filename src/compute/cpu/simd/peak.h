#pragma once

// Loops that do nothing but use one resource of a core at its full rate. Each returns a sum, so
// that the compiler must run it.

#include "base/index.h"

namespace dusknet::cpu {

/// Does this many multiply-adds, in registers.
float spend_multiply_adds(Index count);

/// `count` must be a multiple of 256.
float read_floats(const float* values, Index count);

}  // namespace dusknet::cpu
