#pragma once

#include "network/plan/plan.h"

namespace dusknet {

/// The network as an ONNX graph; docs/onnx.md describes its inputs and outputs. It must have its
/// weights, and an unfused plan for inference.
onnx::Graph export_network(const Plan& network);

}  // namespace dusknet
