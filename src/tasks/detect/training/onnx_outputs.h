#pragma once

#include "network/architecture.h"
#include "onnx/graph.h"

namespace dusknet {

/// Decodes the heads' outputs in an exported graph, and records how to suppress overlaps.
void add_detector_outputs(onnx::Graph& graph, const Architecture& architecture,
                          const onnx::Values& outputs);

}  // namespace dusknet
