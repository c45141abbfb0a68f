#pragma once

// The activations' names and ONNX forms, and the stage that applies one.

#include "layers/capabilities.h"

namespace dusknet {

/// The `activation` key.
Activation read_activation(Section& options, Activation fallback);

std::string_view name_of(Activation activation);

onnx::Value export_activation(onnx::Graph& graph, Activation activation, const onnx::Value& x);

/// Whether an Epilogue can apply it. In training that needs a derivative that follows from the
/// output, because an epilogue does not keep its input.
constexpr bool fits_in_epilogue(Activation activation, Mode mode) {
    return mode == Mode::training ? has_derivative_at_output(activation)
                                  : !mixes_channels(activation);
}

/// An activation that ends a layer, as a pass of its own over what the layer has computed.
class ActivationStage {
public:
    Activation function;

    ActivationStage(const Layer& layer, Section& options)
        : function(read_activation(options, Activation::linear)), layer_(layer) {}

    void plan(Index batch, TensorRequests& tensors);

    /// Where the layer puts what it computes.
    Span input() const {
        return saved_input_ ? saved_input_ : layer_.output;
    }

    /// From input() to the layer's output.
    void forward(const Pass& pass) const;

    /// Takes the layer's `output_gradient` back through the function, in place.
    void backward(const Pass& pass) const;

private:
    const Layer& layer_;
    Span saved_input_;  // absent unless backward() needs it
};

}  // namespace dusknet
