#pragma once

// An activation as a pass of its own. Tensors are seen as matrices of pixels (rows) by channels.

#include "compute/buffer.h"
#include "compute/formulas/activation.h"

namespace dusknet {

/// `x` and `y` may be the same.
void apply_activation(Index rows, Index channels, Activation activation, Span x, Span y);

/// Turns `gradient` from the gradient of y into that of x, in place. `x` is not read if the
/// activation's derivative can be computed from y alone.
void activation_backward(Index rows, Index channels, Activation activation, Span x, Span y,
                         Span gradient);

}  // namespace dusknet
