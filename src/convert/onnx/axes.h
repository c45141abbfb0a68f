#pragma once

// What the operators that rearrange a tensor ask for, whether or not it is a constant. Each reads
// the lengths of the node's first input, and throws if the request does not suit them.

#include "convert/draft/general_layers.h"
#include "convert/onnx/operands.h"

namespace dusknet {

/// An axis that may be counted back from the end, as one counted from 0.
Index checked_axis(Index axis, Index rank);

/// The result's lengths, for Reshape, Flatten, Squeeze or Unsqueeze.
onnx::Integers reshaped_lengths(const Operands& operands);

/// For Transpose.
onnx::Integers transposed_order(const Operands& operands);

/// For Slice: one for each axis that it cuts.
std::vector<AxisSlice> slices_of(const Operands& operands);

/// For Split: one for each output.
std::vector<AxisSlice> splits_of(const Operands& operands);

/// For Concat: the axis. The inputs' other lengths are equal.
Index joined_axis(const Operands& operands);

}  // namespace dusknet
