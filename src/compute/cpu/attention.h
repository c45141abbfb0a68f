#pragma once

// The CPU's version of ops/attention.h.

#include "compute/ops/attention.h"

namespace dusknet::cpu {

using RawAttentionForward = AttentionForwardOf<const float*, float*>;
using RawAttentionBackward = AttentionBackwardOf<const float*, float*>;

Index attention_workspace(const AttentionShape& shape);

void attend(const AttentionShape& shape, const RawAttentionForward& operands, float* workspace);
void attend_backward(const AttentionShape& shape, const RawAttentionBackward& operands,
                     float* workspace);

}  // namespace dusknet::cpu
