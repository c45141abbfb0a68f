#pragma once

// lstm_cell() and its backward pass for some of the samples, on one thread.

#include "compute/ops/recurrent_cells.h"

namespace dusknet::cpu {

void lstm_gates(const RawLstmCell& step, Range samples, float* state);

void lstm_gates_backward(const RawLstmCell& step, Range samples, const float* state_gradient,
                         float* cell_gradient);

}  // namespace dusknet::cpu
