#pragma once

// The operators that compute each value from those at the same place in their inputs.

#include "convert/onnx/operands.h"

namespace dusknet {

bool is_elementwise(const onnx::Node& node);

/// On constants alone it computes the result. Otherwise it drafts an activation, a scale and shift,
/// a shortcut or a product if it can, and else an [elementwise].
GraphValues run_elementwise(const Operands& operands);

}  // namespace dusknet
