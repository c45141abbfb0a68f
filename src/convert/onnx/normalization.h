#pragma once

#include "convert/onnx/operands.h"

namespace dusknet {

GraphValues import_batch_normalization(const Operands& operands);

/// LayerNormalization or RMSNormalization.
GraphValues import_layer_normalization(const Operands& operands);

/// GroupNormalization, or InstanceNormalization, which has a group for each channel.
GraphValues import_group_normalization(const Operands& operands);

/// Before operator set 17, a layer normalization is spelled (x - mean) / sqrt(variance + epsilon).
/// If a Div or a Mul is the end of that, with or without the mean, this drafts the layer.
std::optional<GraphValue> as_layer_normalization(const Operands& operands);

}  // namespace dusknet
