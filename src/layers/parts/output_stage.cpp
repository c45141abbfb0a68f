#include "layers/parts/output_stage.h"

#include <fmt/format.h>

#include "compute/ops/activations.h"
#include "compute/ops/axpby.h"
#include "layers/parts/learning_keys.h"

namespace dusknet {

OutputStage::OutputStage(Layer& layer, Section& options)
    : OutputStage(layer, options.flag("batch_normalize"),
                  read_activation(options, Activation::logistic)) {}

void OutputStage::declare_parameters(Section& options) {
    using Role = Parameter::Role;
    const Index channels = layer_.shape.channels;
    biases = Parameter::per_channel("biases", Role::biases, channels, 0);
    biases.initializer = read_bias_initializer(options);
    scales = Parameter::per_channel("scales", Role::scales, channels, 1);
    rolling_mean = Parameter::per_channel("rolling mean", Role::mean, channels, 0);
    rolling_variance = Parameter::per_channel("rolling variance", Role::variance, channels, 1);
    epsilon = options.real("epsilon", variance_epsilon, {1e-12, 1});
}

std::vector<Parameter*> OutputStage::parameters_before(Parameter& weights) {
    if (batch_normalize) {
        return {&biases, &scales, &rolling_mean, &rolling_variance, &weights};
    }
    return {&biases, &weights};
}

void OutputStage::plan(Index batch, TensorRequests& tensors) {
    const Index channels = layer_.shape.channels;
    if (!is_training()) {
        tensors.keep(folded_scale_, batch_normalize ? channels : 0);
        tensors.keep(folded_shift_, batch_normalize ? channels : 0);
        return;
    }
    const Index like_output = batch * layer_.shape.size();
    tensors.need_workspace(
        channel_sums_workspace(*layer_.device, batch * layer_.shape.pixels(), channels));
    tensors.save_for_backward(gradient_sums_, 2 * channels);
    if (batch_normalize) {
        tensors.save_for_backward(folded_scale_, channels);
        tensors.save_for_backward(folded_shift_, channels);
    }
    if (uses_batch_statistics()) {
        tensors.save_for_backward(batch_statistics_.mean, channels);
        tensors.save_for_backward(batch_statistics_.variance, channels);
        tensors.save_for_backward(before_normalization_, like_output);
    }
    if (!fits_in_epilogue(activation, layer_.mode)) {
        tensors.save_for_backward(before_activation_, like_output);
    }
    if (drops()) {
        tensors.save_for_backward(before_dropout_, like_output);
    }
}

void OutputStage::prepare() {
    if (batch_normalize) {
        fold_rolling_statistics(normalization(), folded_scale_, folded_shift_);
    }
}

/// Going back through the first activation takes its output, which the sum overwrites. Training can
/// compute that again only if it has kept the values before normalization. A linear one needs none.
bool OutputStage::fuse_shortcut(const Input& other, Activation after) {
    if (layer_.inputs.size() > 1 || !fits_in_epilogue(activation, layer_.mode) || drops() ||
        (is_training() && !uses_batch_statistics() && activation != Activation::linear)) {
        return false;
    }
    layer_.inputs.push_back(other);
    layer_.output_zeros = zeros_after(after);
    activation_after_shortcut_ = after;
    return true;
}

OutputStage::ProductTarget OutputStage::begin_forward() {
    if (uses_batch_statistics()) {  // the epilogue must wait for those of the whole batch
        return {{}, before_normalization_, batch_statistics_};
    }
    if (is_training()) {
        prepare();
    }
    return {epilogue(), epilogue_output(), {}};
}

void OutputStage::finish_forward(const Pass& pass) {
    const Shape& shape = layer_.shape;
    const Index rows = pass.batch * shape.pixels();
    if (uses_batch_statistics()) {
        fold_batch_statistics(normalization(), batch_statistics_, rows, folded_scale_,
                              folded_shift_);
        apply_epilogue(rows, shape.channels, before_normalization_, epilogue(), epilogue_output());
    }
    if (!fits_in_epilogue(activation, layer_.mode)) {
        apply_activation(rows, shape.channels, activation, epilogue_output(), activation_output());
    }
    if (drops()) {
        apply_dropout(dropout_mask(pass), pass.batch, shape.size(), before_dropout_,
                      {layer_.output});
    }
}

std::optional<CentreGradient> OutputStage::backward(const Pass& pass) {
    const Index rows = pass.batch * layer_.shape.pixels();
    const Index channels = layer_.shape.channels;
    const Span gradient = layer_.output_gradient;
    const bool has_shortcut = layer_.inputs.size() > 1;
    if (drops()) {
        apply_dropout(dropout_mask(pass), pass.batch, layer_.shape.size(), gradient, {gradient});
    }
    if (!fits_in_epilogue(activation, layer_.mode)) {
        activation_backward(rows, channels, activation, before_activation_, activation_output(),
                            gradient);
    }
    epilogue_backward(
        {.rows = rows,
         .channels = channels,
         .epilogue = epilogue(),
         .x = before_normalization_,
         .mean = batch_statistics_.mean,
         .y = activation_output(),
         .gradient = gradient,
         .residual_gradient = has_shortcut ? layer_.inputs[1].gradient : GradientTarget{}},
        gradient_sums_, layer_.workspace);
    if (uses_batch_statistics()) {
        return normalization_backward({.rows = rows,
                                       .channels = channels,
                                       .x = before_normalization_,
                                       .batch = batch_statistics_,
                                       .epilogue = epilogue(),
                                       .sums = gradient_sums_,
                                       .gradient = gradient,
                                       .scale_gradient = pass.gradient_of(scales),
                                       .bias_gradient = pass.gradient_of(biases),
                                       .epsilon = epsilon});
    }
    if (batch_normalize) {  // frozen, and so just a factor
        apply_epilogue(rows, channels, gradient, {.scale = folded_scale_}, gradient);
    } else if (biases.learns()) {
        copy_or_add(channels, gradient_sums_, pass.gradient_of(biases));
    }
    return std::nullopt;
}

Span OutputStage::activation_output() const {
    return before_dropout_ ? before_dropout_ : layer_.output;
}

Span OutputStage::epilogue_output() const {
    return before_activation_ ? before_activation_ : activation_output();
}

Normalization OutputStage::normalization() const {
    return {layer_.shape.channels,
            scales.values,
            biases.values,
            {rolling_mean.values, rolling_variance.values},
            epsilon};
}

Epilogue OutputStage::epilogue() const {
    return {
        .scale = folded_scale_,
        .shift = batch_normalize ? folded_shift_ : biases.values,
        .activation = fits_in_epilogue(activation, layer_.mode) ? activation : Activation::linear,
        .residual = layer_.inputs.size() > 1 ? layer_.inputs[1].values : Span{},
        .final_activation = activation_after_shortcut_};
}

DropoutMask OutputStage::dropout_mask(const Pass& pass) const {
    return {dropout, pass.step_state.on(*layer_.device), layer_.index, pass.first_sample};
}

std::vector<float> OutputStage::folded_scales() const {
    const Index channels = layer_.shape.channels;
    const float* scale = folded_scale_.on(host()).read();
    return batch_normalize ? std::vector(scale, scale + channels) : std::vector(channels, 1.0F);
}

std::vector<float> OutputStage::folded_biases() const {
    const float* shift = epilogue().shift.on(host()).read();
    return {shift, shift + layer_.shape.channels};
}

std::vector<float> OutputStage::folded_weights(const Parameter& weights) const {
    const std::vector<float> scale = folded_scales();
    const Index fan_in = weights.size() / layer_.shape.channels;
    std::vector<float> scaled = weights.to_file_order(weights.values);
    for (Index filter = 0; batch_normalize && filter < layer_.shape.channels; ++filter) {
        for (float& weight : std::span(scaled).subspan(filter * fan_in, fan_in)) {
            weight *= scale[filter];
        }
    }
    return scaled;
}

std::string OutputStage::summary() const {
    return fmt::format("{}{}", batch_normalize ? "normalized, " : "", name_of(activation));
}

}  // namespace dusknet
