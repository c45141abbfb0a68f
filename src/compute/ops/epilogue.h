#pragma once

// An epilogue is the elementwise work that follows a layer's matrix product: a bias or folded batch
// normalization, an activation, and a fused shortcut with its own activation. Doing them together
// saves passes over memory. Tensors are seen as matrices of pixels (rows) by channels.

#include "compute/buffer.h"
#include "compute/formulas/activation.h"

namespace dusknet {

/// y = final_activation(activation(x * scale + shift) + residual). Any array may be absent.
template <class Array>
struct EpilogueOf {
    Array scale{};  // per channel
    Array shift{};  // per channel
    Activation activation = Activation::linear;
    Array residual{};  // laid out like y
    Activation final_activation = Activation::linear;

    bool is_empty() const {
        return !scale && !shift && !residual && activation == Activation::linear &&
               final_activation == Activation::linear;
    }
};

using Epilogue = EpilogueOf<Span>;
using RawEpilogue = EpilogueOf<const float*>;

/// Replaces each span with a pointer to its values on the span's device, for kernels to read.
RawEpilogue resolve(const Epilogue& epilogue);

/// `x` and `y` may be the same.
void apply_epilogue(Index rows, Index channels, Span x, const Epilogue& epilogue, Span y);

/// Applies an epilogue on a GPU, to an x that holds Bfloat16s.
void apply_epilogue_to_bfloat16(Index rows, Index channels, Span x, const Epilogue& epilogue,
                                Span y);

/// The operands of an epilogue's backward pass. The derivatives of both activations must be
/// computable from their outputs alone.
struct EpilogueBackward {
    Index rows = 0;
    Index channels = 0;
    Epilogue epilogue{};
    Span x{};     // may be absent, with `mean`, unless a residual follows an activation
    Span mean{};  // of x, per channel
    Span y{};     // the epilogue's output

    /// On entry, the gradient of y. It is overwritten with the gradient of the first activation's
    /// input. But if x is given, it gets the gradient of that activation's output instead, because
    /// CentreGradient applies the derivative later and so saves a write.
    Span gradient{};
    GradientTarget residual_gradient{};
};

/// EpilogueBackward with resolved pointers, for kernels.
struct RawEpilogueBackward {
    RawEpilogue epilogue;
    const float* x;
    const float* mean;
    const float* y;
    float* gradient;
    float* residual_gradient;
    bool accumulate_residual;
};

/// Runs the backward pass, and fills `sums`, which is [2][channels]. With g the gradient of the
/// first activation's input, those are the sums over rows of g and of g * (x - mean). The gradients
/// of the biases and scales follow from them.
void epilogue_backward(const EpilogueBackward& operands, Span sums, Span workspace);

/// The workspace, in floats, of an op that sums over rows.
Index channel_sums_workspace(Device& device, Index rows, Index channels);

}  // namespace dusknet
