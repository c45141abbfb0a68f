#pragma once

#include "convert/onnx/operands.h"

namespace dusknet {

/// Throws if a constant of these lengths is far larger than the `from` values that it is made of. A
/// few bytes of a file must not be able to ask for all memory.
void check_growth(const onnx::Integers& lengths, size_t from = 0);

/// A constant's values, repeated to fill `lengths`, which it must be fit to be broadcast to.
/// Throws if they would be far more than its own, and than those of a constant that it goes with.
std::vector<float> broadcast_values(const HostTensor& tensor, const onnx::Integers& lengths,
                                    size_t peer_values = 0);

HostTensor transpose_constant(const HostTensor& tensor, const onnx::Integers& order);

}  // namespace dusknet
