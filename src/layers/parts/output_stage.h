#pragma once

#include "compute/ops/dropout.h"
#include "layers/parts/activations.h"

namespace dusknet {

/// What convolutional and connected layers share: after their product with the weights comes a
/// bias or batch normalization, an activation, and perhaps a shortcut that they have absorbed.
struct WeightedLayer : Layer {
    Parameter weights;
    Parameter biases;
    Parameter scales;
    Parameter rolling_mean;
    Parameter rolling_variance;
    bool batch_normalize;
    Activation activation;
    Activation activation_after_sum = Activation::linear;
    float dropout = 0;  // the probability, for the output

    explicit WeightedLayer(const LayerSetup& setup);
    WeightedLayer(const LayerSetup& setup, bool batch_normalize, Activation activation);

    /// Sets up the parameters once the shape is known. `fan_out` counts the outputs that an input
    /// reaches.
    void declare_parameters(const LayerSetup& setup,
                            const std::array<Parameter::Axis, 3>& file_axes, Index fan_out);

    /// The same for a layer that has no weights.
    void declare_channel_parameters(const LayerSetup& setup);

    /// Plans the product, and returns the `prepared` and `workspace` floats that it needs.
    virtual MemoryNeeds plan_product(Index batch) = 0;

    virtual void prepare_product(Span /*packed*/) {}

    /// y = epilogue(product). Measures the moments of y if they are asked for.
    virtual void multiply(const Pass& pass, Span packed, const Epilogue& epilogue, Span y,
                          const Moments& moments) = 0;

    /// The gradients of the weights and of the input, from `output_gradient`. If `unfinished` is
    /// given, that must be applied to it first.
    virtual void multiply_backward(const Pass& pass, const CentreGradient* unfinished) = 0;

    MemoryNeeds plan(Index batch) final;
    void prepare() final;
    void forward(const Pass& pass) final;
    void backward(const Pass& pass) final;
    bool absorb_sum(const Input& other, Activation after) final;
    double multiply_adds() const final;

    /// In inference: the layer's values with normalization folded in, in the order of files.
    std::vector<float> folded_scales() const;
    std::vector<float> folded_biases() const;
    std::vector<float> folded_weights() const;

    /// "normalized, relu"
    std::string finish_summary() const;

private:
    /// The layout of `saved` in training, and of `prepared` in inference.
    struct Folded {
        Span scale;
        Span shift;
        Moments batch;
        Span sums;  // of the pass back
        Span rest;  // the product before normalization, or the packed weights
    };

    /// Whether the activation is a pass of its own, and not part of the epilogue.
    bool activates_apart() const;

    /// Whether it normalizes by the batch's statistics. A frozen layer uses the rolling ones.
    bool measures_batch() const;

    bool drops() const;
    DropoutMask dropout_mask(const Pass& pass) const;

    /// What the epilogue writes, and then the activation. Each is the output, unless a later
    /// stage follows and training must keep it: then it lies at the end of `saved`.
    Span epilogue_output() const;
    Span activation_output() const;

    Index folded_size() const;
    Folded folded() const;
    Normalization normalization() const;
    Epilogue epilogue() const;

    Index tensor_floats_ = 0;  // of each tensor in `saved`
};

}  // namespace dusknet
