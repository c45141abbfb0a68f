#pragma once

#include "compute/ops/dropout.h"
#include "layers/parts/activations.h"

namespace dusknet {

/// What follows a layer's product with its weights, in this order: a bias or batch normalization,
/// an activation, a shortcut that was fused into the layer, and dropout.
///
/// As much of it as possible becomes an Epilogue, which the product's kernel applies before it
/// writes. So a layer's forward() is begin_forward(), the product, and finish_forward().
class OutputStage {
public:
    Parameter biases;
    Parameter scales;
    Parameter rolling_mean;
    Parameter rolling_variance;
    bool batch_normalize;
    Activation activation;
    float epsilon = variance_epsilon;
    float dropout = 0;  // the probability

    OutputStage(Layer& layer, bool batch_normalize, Activation activation)
        : batch_normalize(batch_normalize), activation(activation), layer_(layer) {
        layer.output_stage = this;
        layer.output_zeros = zeros_after(activation);
    }

    /// By the keys `batch_normalize` and `activation`.
    OutputStage(Layer& layer, Section& options);

    /// Call this once the layer has its shape.
    void declare_parameters(Section& options);

    /// Its own parameters and then `weights`, which is the order of a convolution's in a file.
    std::vector<Parameter*> parameters_before(Parameter& weights);

    // A layer passes these calls on. See Layer.
    void plan(Index batch, TensorRequests& tensors);
    void prepare();

    /// Has the layer add `other` to its own output, and then apply `after`, in place of a shortcut
    /// that follows it. Returns whether it will.
    bool fuse_shortcut(const Input& other, Activation after);

    Activation activation_after_shortcut() const {
        return activation_after_shortcut_;
    }

    /// How sparse the gradient is that backward() leaves. Normalization spreads it over the whole
    /// batch.
    Zeros gradient_zeros() const {
        return uses_batch_statistics() ? Zeros::few : zeros_after(activation);
    }

    /// What the product must do.
    struct ProductTarget {
        Epilogue epilogue;
        Span y;
        Moments moments;  // if given, receives each channel's mean and variance in y
    };

    ProductTarget begin_forward();
    void finish_forward(const Pass& pass);

    /// Takes the layer's `output_gradient` back to the product, in place. With batch normalization
    /// the last pass over it is returned and not run, so that the product's kernel can apply it
    /// to each piece just before reading that.
    std::optional<CentreGradient> backward(const Pass& pass);

    // In inference: the parameters with normalization folded in, in the order of files.
    std::vector<float> folded_scales() const;
    std::vector<float> folded_biases() const;
    std::vector<float> folded_weights(const Parameter& weights) const;

    /// "normalized, relu"
    std::string summary() const;

private:
    bool is_training() const {
        return layer_.mode == Mode::training;
    }

    /// A frozen layer uses the rolling statistics even in training.
    bool uses_batch_statistics() const {
        return is_training() && batch_normalize && scales.learns();
    }

    bool drops() const {
        return is_training() && dropout > 0;
    }

    /// Where the activation writes, and where the epilogue does. Each is the layer's output, unless
    /// a later step would overwrite what backward() needs.
    Span activation_output() const;
    Span epilogue_output() const;

    Normalization normalization() const;
    Epilogue epilogue() const;
    DropoutMask dropout_mask(const Pass& pass) const;

    Layer& layer_;
    Activation activation_after_shortcut_ = Activation::linear;

    // Normalization as one multiply-add, with a value for each channel.
    Span folded_scale_;
    Span folded_shift_;

    // Training keeps those of these that backward() needs.
    Moments batch_statistics_;
    Span gradient_sums_;  // two for each channel; see epilogue_backward()
    Span before_normalization_;
    Span before_activation_;
    Span before_dropout_;
};

}  // namespace dusknet
