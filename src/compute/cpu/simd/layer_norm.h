#pragma once

// Layer normalization of some rows, on one thread.

#include "compute/cpu/simd/channels.h"
#include "compute/ops/layer_norm.h"

namespace dusknet::cpu {

void normalize_rows(Range rows, const RawLayerNorm& op);

/// Adds the gradients of the biases to the first totals, and those of the scales to the second.
void back_through_rows(Range rows, const RawLayerNormBackward& op, Totals totals);

}  // namespace dusknet::cpu
