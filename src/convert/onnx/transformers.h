#pragma once

// A transformer's layers are exported as several nodes each. These functions look back from the
// last of them, and draft the layer if the others are there.

#include "convert/onnx/operands.h"

namespace dusknet {

/// For a MatMul that ends softmax(factor * queries * keys) * values, or its transpose. All leading
/// axes count as heads.
std::optional<GraphValue> as_attention(const Operands& product);

/// For an Add of constant positions to a class token and the patches that follow it.
std::optional<GraphValue> as_positions(const Operands& sum);

}  // namespace dusknet
