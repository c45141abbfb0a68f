#pragma once

#include "base/random.h"

namespace dusknet::cpu {

struct DropoutArrays {
    const float* x;
    float* y;
    bool accumulate;
};

/// Drops values in a range of the arrays, on one thread. Value i takes draw `first_draw` + i.
void apply_dropout(Range range, float probability, Random random, Index first_draw,
                   DropoutArrays arrays);

}  // namespace dusknet::cpu
