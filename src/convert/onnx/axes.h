#pragma once

// What the operators that rearrange a tensor ask for, whether or not it is a constant. Each reads
// the lengths of the node's first input, and throws if the request does not suit them.

#include "convert/draft/general_layers.h"
#include "convert/onnx/operands.h"

namespace dusknet {

/// An axis that may be counted back from the end, as one counted from 0.
Index checked_axis(Index axis, Index rank);

/// The node's attribute of that name, as an axis of its first input.
Index axis_of(const Operands& operands, Index fallback);

/// For Softmax: the first input's lengths, but with the axes that it takes as one joined, and which
/// axis that is.
std::pair<onnx::Integers, Index> softmax_axes(const Operands& operands);

/// For ReduceMean and its like, in rising order.
onnx::Integers reduced_axes(const Operands& operands);

/// Their result's lengths, and ArgMax's.
onnx::Integers reduced_lengths(const Operands& operands, const onnx::Integers& axes);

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
