#include "layers/parts/output_stage.h"

#include <fmt/core.h>

#include "compute/ops/activations.h"
#include "compute/ops/axpby.h"
#include "layers/parts/learning_keys.h"

namespace dusknet {

WeightedLayer::WeightedLayer(const LayerSetup& setup)
    : WeightedLayer(setup, setup.options.flag("batch_normalize"),
                    read_activation(setup.options, Activation::logistic)) {}

WeightedLayer::WeightedLayer(const LayerSetup& setup, bool batch_normalize, Activation activation)
    : batch_normalize(batch_normalize), activation(activation) {
    inputs = {setup.previous()};
}

void WeightedLayer::declare_parameters(const LayerSetup& setup,
                                       const std::array<Parameter::Axis, 3>& file_axes,
                                       Index fan_out) {
    const double fan_in =
        static_cast<double>(file_axes[1].length) * static_cast<double>(file_axes[2].length);
    constexpr double most_weights = 1e12;
    if (fan_in * static_cast<double>(shape.channels) > most_weights) {
        setup.options.reject(fmt::format("{} outputs of {} inputs each are more than {} weights",
                                         shape.channels, fan_in, most_weights));
    }
    weights = {"weights", Parameter::Role::weights, file_axes,
               read_weight_initializer(setup.options, {fan_in, static_cast<double>(fan_out)})};
    declare_channel_parameters(setup);
}

void WeightedLayer::declare_channel_parameters(const LayerSetup& setup) {
    using Role = Parameter::Role;
    biases = Parameter::per_channel("biases", Role::offsets, shape.channels, 0);
    biases.initializer = read_bias_initializer(setup.options);
    scales = Parameter::per_channel("scales", Role::offsets, shape.channels, 1);
    rolling_mean = Parameter::per_channel("rolling mean", Role::statistics, shape.channels, 0);
    rolling_variance =
        Parameter::per_channel("rolling variance", Role::statistics, shape.channels, 1);
}

bool WeightedLayer::activates_apart() const {
    return mode == Mode::training ? !has_derivative_at_output(activation)
                                  : mixes_channels(activation);
}

bool WeightedLayer::measures_batch() const {
    return mode == Mode::training && batch_normalize && scales.learns();
}

bool WeightedLayer::drops() const {
    return mode == Mode::training && dropout > 0;
}

DropoutMask WeightedLayer::dropout_mask(const Pass& pass) const {
    return {dropout, pass.step_state.on(*device), index, pass.first_sample};
}

Span WeightedLayer::epilogue_output() const {
    const bool kept = mode == Mode::training && activates_apart();
    return kept ? saved.from(saved.size() - (drops() ? 2 : 1) * tensor_floats_)
                : activation_output();
}

Span WeightedLayer::activation_output() const {
    return drops() ? saved.from(saved.size() - tensor_floats_) : output;
}

Index WeightedLayer::folded_size() const {
    return 6 * aligned(shape.channels);
}

WeightedLayer::Folded WeightedLayer::folded() const {
    const Span memory = mode == Mode::training ? saved : prepared;
    const auto row = [&](Index i) {
        return memory.part(i * aligned(shape.channels), shape.channels);
    };
    return {row(0),
            row(1),
            {row(2), row(3)},
            memory.part(4 * aligned(shape.channels), 2 * shape.channels),
            memory.from(folded_size())};
}

Normalization WeightedLayer::normalization() const {
    return {shape.channels,
            scales.values,
            biases.values,
            {rolling_mean.values, rolling_variance.values}};
}

Epilogue WeightedLayer::epilogue() const {
    return {.scale = batch_normalize ? folded().scale : Span{},
            .shift = batch_normalize ? folded().shift : biases.values,
            .activation = activates_apart() ? Activation::linear : activation,
            .residual = inputs.size() > 1 ? inputs[1].values : Span{},
            .final_activation = activation_after_sum};
}

MemoryNeeds WeightedLayer::plan(Index batch) {
    const MemoryNeeds product = plan_product(batch);
    if (mode == Mode::inference) {
        return {.prepared = folded_size() + product.prepared, .workspace = product.workspace};
    }
    const Index for_sums = channel_sums_workspace(*device, batch * shape.pixels(), shape.channels);
    const Index tensors =
        (measures_batch() ? 1 : 0) + (activates_apart() ? 1 : 0) + (drops() ? 1 : 0);
    tensor_floats_ = aligned(batch * shape.size());
    return {.saved = folded_size() + tensors * tensor_floats_,
            .workspace = std::max(product.workspace, for_sums)};
}

void WeightedLayer::prepare() {
    if (batch_normalize) {
        fold_rolling_statistics(normalization(), folded().scale, folded().shift);
    }
    prepare_product(folded().rest);
}

void WeightedLayer::forward(const Pass& pass) {
    const Index rows = pass.batch * shape.pixels();
    const Span y = epilogue_output();
    const auto [scale, shift, moments, sums, rest] = folded();
    if (mode == Mode::inference) {
        multiply(pass, rest, epilogue(), y, {});
    } else if (measures_batch()) {
        multiply(pass, {}, {}, rest, moments);
        fold_batch_statistics(normalization(), moments, rows, scale, shift);
        apply_epilogue(rows, shape.channels, rest, epilogue(), y);
    } else {
        if (batch_normalize) {
            fold_rolling_statistics(normalization(), scale, shift);
        }
        multiply(pass, {}, epilogue(), y, {});
    }
    if (activates_apart()) {
        apply_activation(rows, shape.channels, activation, y, activation_output());
    }
    if (drops()) {
        apply_dropout(dropout_mask(pass), pass.batch, shape.size(), activation_output(), {output});
    }
}

void WeightedLayer::backward(const Pass& pass) {
    const Index rows = pass.batch * shape.pixels();
    const Folded kept = folded();
    const GradientTarget bias_gradient = pass.gradient_of(biases);
    if (drops()) {
        apply_dropout(dropout_mask(pass), pass.batch, shape.size(), output_gradient,
                      {output_gradient});
    }
    if (activates_apart()) {
        activation_backward(rows, shape.channels, activation, epilogue_output(),
                            activation_output(), output_gradient);
    }
    epilogue_backward(
        {.rows = rows,
         .channels = shape.channels,
         .epilogue = epilogue(),
         .x = measures_batch() ? kept.rest : Span{},
         .mean = kept.batch.mean,
         .y = activation_output(),
         .gradient = output_gradient,
         .residual_gradient = inputs.size() > 1 ? inputs[1].gradient : GradientTarget{}},
        kept.sums, workspace);
    if (!measures_batch()) {
        if (batch_normalize) {
            apply_epilogue(rows, shape.channels, output_gradient, {.scale = kept.scale},
                           output_gradient);
        } else if (bias_gradient) {
            axpby(shape.channels, 1, kept.sums, bias_gradient.beta(), bias_gradient.values);
        }
        multiply_backward(pass, nullptr);
        return;
    }
    const CentreGradient unfinished =
        normalization_backward({.rows = rows,
                                .channels = shape.channels,
                                .x = kept.rest,
                                .batch = kept.batch,
                                .epilogue = epilogue(),
                                .sums = kept.sums,
                                .gradient = output_gradient,
                                .scale_gradient = pass.gradient_of(scales),
                                .bias_gradient = bias_gradient});
    multiply_backward(pass, &unfinished);
}

/// Going back through the first activation takes its output. Once a sum has replaced that, it can
/// be found again only from the product that normalization saves.
bool WeightedLayer::absorb_sum(const Input& other, Activation after) {
    if (inputs.size() > 1 || activates_apart() || drops() ||
        (mode == Mode::training && !measures_batch())) {
        return false;
    }
    inputs.push_back(other);
    activation_after_sum = after;
    return true;
}

double WeightedLayer::multiply_adds() const {
    return static_cast<double>(weights.size()) * static_cast<double>(shape.pixels());
}

std::vector<float> WeightedLayer::folded_scales() const {
    const float* scale = epilogue().scale.on(host()).read();
    return scale != nullptr ? std::vector(scale, scale + shape.channels)
                            : std::vector(shape.channels, 1.0F);
}

std::vector<float> WeightedLayer::folded_biases() const {
    const float* shift = epilogue().shift.on(host()).read();
    return {shift, shift + shape.channels};
}

std::vector<float> WeightedLayer::folded_weights() const {
    const std::vector<float> scale = folded_scales();
    const float* values = weights.values.on(host()).read();
    const Index fan_in = weights.size() / shape.channels;
    std::vector<float> scaled(weights.size());
    for_each_value(weights.file_axes, [&](Index in_file, Index in_memory) {
        scaled[in_file] = values[in_memory] * scale[in_file / fan_in];
    });
    return scaled;
}

std::string WeightedLayer::finish_summary() const {
    return fmt::format("{}{}", batch_normalize ? "normalized, " : "", name_of(activation));
}

}  // namespace dusknet
