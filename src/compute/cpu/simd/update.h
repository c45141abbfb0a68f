#pragma once

#include "base/index.h"
#include "compute/formulas/update_rule.h"

namespace dusknet::cpu {

struct UpdateArrays {
    const float* gradients;
    float* velocities;
    float* squares;  // null unless the method is Adam
    float* values;
};

/// Updates a range of the arrays, on one thread.
void apply_update(Range range, UpdateRule rule, StepRates rates, UpdateArrays arrays,
                  float gradient_factor = 1);

}  // namespace dusknet::cpu
