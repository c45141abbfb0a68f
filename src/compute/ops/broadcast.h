#pragma once

// Arithmetic on each cell of up to three tensors, which their layouts stretch to one shape.

#include "compute/buffer.h"
#include "compute/formulas/arithmetic.h"
#include "compute/ops/tensor_layout.h"

namespace dusknet {

template <class Array>
struct BroadcastOf {
    struct Operand {
        TensorLayout layout{};
        Array values{};
        float constant = 0;  // stands for every cell if there are no values
    };

    Arithmetic op = Arithmetic::copy;
    Index cells = 0;  // of a sample's result
    float scale = 1;
    float shift = 0;
    std::array<Operand, 3> operands{};
};

using Broadcast = BroadcastOf<Span>;

/// y = scale * op(operands) + shift
void compute_broadcast(const Broadcast& broadcast, Index batch, const GradientTarget& y);

/// Gives each cell of the result its part of an operand's gradient. If that operand is repeated,
/// these are still to be summed.
void broadcast_backward(const Broadcast& broadcast, int operand, Index batch, Span dy,
                        const GradientTarget& terms);

}  // namespace dusknet
