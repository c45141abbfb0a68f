#pragma once

// Layer normalization of a matrix of pixels (rows) by channels:
// y = (x - mean) / sqrt(variance + epsilon) * scale + bias, with the moments of each row.

#include "compute/buffer.h"

namespace dusknet {

template <class In, class Out>
struct LayerNormOf {
    Index channels = 0;
    float epsilon = 0;
    In x{};
    In scales{};
    In biases{};
    Out y{};
    Out moments{};        // for each row: the mean, and 1 / sqrt(variance + epsilon)
    bool centres = true;  // or else the mean counts as 0, as in RMS normalization
};

template <class In, class Out>
struct LayerNormBackwardOf {
    Index channels = 0;
    In x{};
    In scales{};
    In moments{};
    In dy{};
    Out dx{};  // may be absent
    bool accumulate = false;
    bool centres = true;
};

using RawLayerNorm = LayerNormOf<const float*, float*>;
using RawLayerNormBackward = LayerNormBackwardOf<const float*, float*>;

void layer_norm(Index rows, const LayerNormOf<Span, Span>& operands);

/// Also fills `sums` with the gradients of the biases, and then those of the scales.
void layer_norm_backward(Index rows, const LayerNormBackwardOf<Span, Span>& operands, Span sums,
                         Span workspace);

/// In floats, for the backward pass.
Index layer_norm_workspace(Device& device, Index rows, Index channels);

}  // namespace dusknet
