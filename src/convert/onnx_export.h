#pragma once

#include "network/model.h"
#include "onnx/graph.h"

namespace dusknet {

/// The model's inference as an ONNX graph. docs/onnx.md describes its inputs and outputs.
onnx::Graph export_model(Model& model);

}  // namespace dusknet
