#pragma once

// Products with weights that many steps use, as a recurrent layer's are. They are packed once.

#include "compute/buffer.h"

namespace dusknet {

/// `parts` matrices of [outputs][inputs], which act as one matrix W with their rows in turn.
struct WeightStack {
    Index parts = 1;
    Index outputs = 0;
    Index inputs = 0;

    /// Whether the product is y = x W, which takes a gradient back, and not y = x W'.
    bool is_backward = false;

    /// Whether the CPU rounds both operands to bf16. A GPU's gemm sees to that by itself.
    bool is_paired = false;

    Precision precision = Precision::fp32;

    /// Sets both of those, for products of at least this many rows.
    void choose_precision(Device& device, Precision wanted, Index rows);

    /// The columns of x, and those of y.
    Index depth() const {
        return is_backward ? parts * outputs : inputs;
    }

    Index width() const {
        return is_backward ? inputs : parts * outputs;
    }

    // In floats.
    Index packed_size(Device& device) const;
    Index workspace_size(Index rows) const;

    void pack(Index part, Span weights, Span packed) const;

    /// `biases` may be absent. Otherwise it has a value for each column of y, which is added too.
    void multiply(Index rows, Span x, Span packed, Span biases, const GradientTarget& y,
                  Span workspace) const;
};

}  // namespace dusknet
