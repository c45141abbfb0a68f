#pragma once

#include "network/plan/plan.h"

namespace dusknet {

/// The floats that a network's tensors take on each device, for a number of samples in a pass.
using TensorFloats = std::function<std::map<Device*, double>(Index batch)>;

/// What a plan takes on a store's device. It is only a lower bound if that is far too much.
double bytes_on_device(const Architecture& architecture, const PlanOptions& plan,
                       const ParameterStore& store, const TensorFloats& tensor_floats);

/// Throws if a device lacks the memory for a plan, naming the subdivisions that would fit.
void check_memory(const Architecture& architecture, const PlanOptions& plan,
                  const std::deque<ParameterStore>& stores, const TensorFloats& tensor_floats);

}  // namespace dusknet
