#include "layers/recurrent/projection.h"

#include <fmt/format.h>

#include "compute/gemm.h"
#include "compute/ops/activations.h"
#include "compute/ops/axpby.h"
#include "layers/parts/learning_keys.h"

namespace dusknet {

Projection::Projection(const Layer& layer, Section& options, Keys gates, Index inputs,
                       Index outputs, Activation activation)
    : layer_(layer),
      is_normalized_(options.flag("batch_normalize")),
      activation_(activation),
      stack_{std::ssize(gates), outputs, inputs},
      backward_stack_{std::ssize(gates), outputs, inputs, true},
      joined_{.channels = width(),
              .scales = {},
              .biases = {},
              .rolling = {},
              .epsilon = options.real("epsilon", variance_epsilon, {1e-12, 1})} {
    using Role = Parameter::Role;
    for (const std::string_view name : gates) {
        Gate& gate = gates_.emplace_back(
            Gate{{},
                 Parameter::per_channel("biases", Role::biases, outputs, 0),
                 declare_weights(options, {{{outputs, inputs}, {inputs, 1}, {}}}, outputs),
                 Parameter::per_channel("scales", Role::scales, outputs, 1),
                 Parameter::per_channel("rolling mean", Role::mean, outputs, 0),
                 Parameter::per_channel("rolling variance", Role::variance, outputs, 1)});
        gate.biases.initializer = read_bias_initializer(options);
        gate.weights.diagonal = {.period = outputs};
        gate.weights.transposed_in_oldest_files = true;
        for (size_t i = 0; Parameter * parameter : {&gate.biases, &gate.weights, &gate.scales,
                                                    &gate.rolling_mean, &gate.rolling_variance}) {
            gate.names[i] = fmt::format("{} {}", name, parameter->name);
            parameter->name = gate.names[i++];
        }
    }
}

void Projection::list_parameters(Index gate, std::vector<Parameter*>& all) {
    Gate& own = gates_[gate];
    all.insert(all.end(), {&own.biases, &own.weights});
    if (is_normalized_) {
        all.insert(all.end(), {&own.scales, &own.rolling_mean, &own.rolling_variance});
    }
}

void Projection::plan(const Steps& all, TensorRequests& tensors) {
    Device& device = *layer_.device;
    stack_.choose_precision(device, layer_.precision, all.samples);
    tensors.need_workspace(stack_.workspace_size(all.rows()));
    tensors.keep(packed_, stack_.packed_size(device));
    tensors.keep(joined_.biases, width());
    for (Span* vector : {&joined_.scales, &joined_.rolling.mean, &joined_.rolling.variance,
                         &folded_scale_, &folded_shift_}) {
        tensors.keep(*vector, is_normalized_ ? width() : 0);
    }
    outputs_.plan(all, is_affine() ? 0 : width(), tensors);
    if (!is_training()) {
        return;
    }
    backward_stack_.choose_precision(device, layer_.precision, all.samples);
    tensors.need_workspace(backward_stack_.workspace_size(all.rows()));
    tensors.keep(packed_for_backward_, backward_stack_.packed_size(device));
    tensors.keep(sums_, 2 * width());
    tensors.keep(bias_gradient_, width());
    tensors.keep(scale_gradient_, width());
    for (const Index rows : {all.samples, all.rows()}) {
        tensors.need_workspace(channel_sums_workspace(device, rows, width()));
    }
    gradients_.plan(all, is_affine() ? 0 : width(), tensors);
    if (uses_batch_statistics()) {
        products_.plan(all, width(), tensors);
        tensors.save_for_backward(step_statistics_, all.count * 4 * width());
    }
}

void Projection::prepare() {
    for (Index i = 0; i < stack_.parts; ++i) {
        stack_.pack(i, gates_[i].weights.values, packed_);
        if (is_training()) {
            backward_stack_.pack(i, gates_[i].weights.values, packed_for_backward_);
        }
    }
    gather(&Gate::biases, joined_.biases);
    if (is_normalized_) {
        gather(&Gate::scales, joined_.scales);
        gather(&Gate::rolling_mean, joined_.rolling.mean);
        gather(&Gate::rolling_variance, joined_.rolling.variance);
        fold_rolling_statistics(joined_, folded_scale_, folded_shift_);
    }
    if (uses_batch_statistics()) {  // each step adds to these
        fill(width(), 0, bias_gradient_);
        fill(width(), 0, scale_gradient_);
    }
}

void Projection::forward(const Steps& steps, Span x, const GradientTarget& y) {
    if (is_affine()) {
        stack_.multiply(steps.rows(), x, packed_, joined_.biases, y, layer_.workspace);
        return;
    }
    const StepTensor& products = uses_batch_statistics() ? products_ : outputs_;
    stack_.multiply(steps.rows(), x, packed_, {}, {products[steps]}, layer_.workspace);
    finish_forward(steps);
    copy_or_add(steps.rows() * width(), outputs_[steps], y);
}

/// From the products to `outputs_`.
void Projection::finish_forward(const Steps& steps) {
    if (!uses_batch_statistics()) {
        apply_epilogue(steps.rows(), width(), outputs_[steps], fixed_epilogue(), outputs_[steps]);
        return;
    }
    for (Index t = steps.first; t < steps.first + steps.count; ++t) {
        const Span products = products_[steps.at(t)];
        const auto [moments, epilogue] = statistics_at(t);
        measure_moments(steps.samples, width(), products, moments, layer_.workspace);
        fold_batch_statistics(joined_, moments, steps.samples, epilogue.scale, epilogue.shift);
        apply_epilogue(steps.samples, width(), products, epilogue, outputs_[steps.at(t)]);
    }
}

void Projection::store_statistics() {
    for (Index i = 0; uses_batch_statistics() && i < stack_.parts; ++i) {
        copy_or_add(stack_.outputs, of_gate(joined_.rolling.mean, i),
                    {gates_[i].rolling_mean.values});
        copy_or_add(stack_.outputs, of_gate(joined_.rolling.variance, i),
                    {gates_[i].rolling_variance.values});
    }
}

void Projection::backward(const Steps& steps, Span dy, const GradientTarget& dx) {
    if (!is_affine()) {
        copy_or_add(steps.rows() * width(), dy, {gradients_[steps]});
        back_to_products(steps);
    }
    if (dx) {
        backward_stack_.multiply(steps.rows(), is_affine() ? dy : gradients_[steps],
                                 packed_for_backward_, {}, dx, layer_.workspace);
    }
}

/// Takes `gradients_` back through the activation and the normalization, in place.
void Projection::back_to_products(const Steps& steps) {
    if (!uses_batch_statistics()) {
        const Span gradient = gradients_[steps];
        activation_backward(steps.rows(), width(), activation_, outputs_[steps], outputs_[steps],
                            gradient);
        apply_epilogue(steps.rows(), width(), gradient, {.scale = folded_scale_}, gradient);
        return;
    }
    for (Index t = steps.first; t < steps.first + steps.count; ++t) {
        const Span products = products_[steps.at(t)];
        const Span gradient = gradients_[steps.at(t)];
        const auto [moments, epilogue] = statistics_at(t);
        epilogue_backward({steps.samples, width(), epilogue, products, moments.mean,
                           outputs_[steps.at(t)], gradient},
                          sums_, layer_.workspace);
        centre_gradient(*layer_.device, steps.samples, width(),
                        normalization_backward({.rows = steps.samples,
                                                .channels = width(),
                                                .x = products,
                                                .batch = moments,
                                                .epilogue = epilogue,
                                                .sums = sums_,
                                                .gradient = gradient,
                                                .scale_gradient = {scale_gradient_, true},
                                                .bias_gradient = {bias_gradient_, true},
                                                .epsilon = joined_.epsilon}));
    }
}

void Projection::finish_backward(const Pass& pass, const Steps& all, Span x, Span dy) {
    if (!gates_[0].weights.learns()) {
        return;
    }
    const Span gradient = is_affine() ? dy : gradients_[all];
    if (is_normalized_) {
        give_gradients(pass, &Gate::biases, bias_gradient_);
        give_gradients(pass, &Gate::scales, scale_gradient_);
    } else {
        epilogue_backward(
            {.rows = all.rows(), .channels = width(), .y = gradient, .gradient = gradient}, sums_,
            layer_.workspace);
        give_gradients(pass, &Gate::biases, sums_);
    }
    for (Index i = 0; i < stack_.parts; ++i) {
        const GradientTarget dw = pass.gradient_of(gates_[i].weights);
        gemm(true, false, stack_.outputs, stack_.inputs, all.rows(), 1,
             gradient.from(i * stack_.outputs), width(), x, stack_.inputs, dw.beta(), dw.values,
             stack_.inputs, layer_.precision);
    }
}

Projection::StepStatistics Projection::statistics_at(Index step) const {
    const auto vector = [&](Index i) {
        return step_statistics_.part((4 * step + i) * width(), width());
    };
    return {{vector(0), vector(1)}, {vector(2), vector(3), activation_}};
}

Epilogue Projection::fixed_epilogue() const {
    return {folded_scale_, is_normalized_ ? folded_shift_ : joined_.biases, activation_};
}

Span Projection::of_gate(Span joined, Index gate) const {
    return joined.part(gate * stack_.outputs, stack_.outputs);
}

void Projection::gather(Parameter Gate::*parameter, Span joined) const {
    for (Index i = 0; i < stack_.parts; ++i) {
        copy_or_add(stack_.outputs, (gates_[i].*parameter).values, {of_gate(joined, i)});
    }
}

void Projection::give_gradients(const Pass& pass, Parameter Gate::*parameter, Span joined) const {
    for (Index i = 0; i < stack_.parts; ++i) {
        copy_or_add(stack_.outputs, of_gate(joined, i), pass.gradient_of(gates_[i].*parameter));
    }
}

}  // namespace dusknet
