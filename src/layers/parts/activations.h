#pragma once

// The activations' names and ONNX forms, and what layers that end with one share.

#include "layers/layer.h"

namespace dusknet {

/// The `activation` key.
Activation read_activation(Section& options, Activation fallback);

std::string_view name_of(Activation activation);

onnx::Value export_activation(onnx::Graph& graph, Activation activation, const onnx::Value& x);

/// A layer that computes something, and then takes an activation of that in a pass of its own.
struct ActivatedLayer : Layer {
    Activation activation;

    explicit ActivatedLayer(const LayerSetup& setup)
        : activation(read_activation(setup.options, Activation::linear)) {}

    /// Saves the activation's input, if going back will take that.
    MemoryNeeds plan(Index batch) override;

    /// Where the layer puts what it computes.
    Span before_activation() const {
        return saved ? saved : output;
    }

    void activate_output(const Pass& pass) const;

    /// Takes `output_gradient` back through the activation.
    void undo_activation(const Pass& pass) const;
};

}  // namespace dusknet
