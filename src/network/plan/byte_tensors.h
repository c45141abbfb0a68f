#pragma once

#include "network/plan/execution_order.h"
#include "network/quantization.h"

namespace dusknet {

/// Puts the quantized layers on their int8 kernels, and sets the codings of the tensors that can
/// stay in bytes: those whose writer and readers all take bytes. The outputs of the `kept` layers
/// are read from outside, so they hold floats.
void assign_bytes(const Quantization& quantization, const ExecutionOrder& order,
                  const std::vector<Index>& kept);

}  // namespace dusknet
