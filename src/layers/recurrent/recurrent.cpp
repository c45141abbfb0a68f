#include "layers/recurrent/recurrent.h"

#include <fmt/format.h>

#include "base/text.h"
#include "compute/ops/axpby.h"
#include "compute/ops/recurrent_cells.h"

namespace dusknet {

Recurrent::Recurrent(const LayerSetup& setup)
    : state_channels(setup.options.integer("output", 1)),
      is_streaming_(setup.streamed_context > 0) {
    inputs = {setup.previous()};
    shape = setup.checked({state_channels, inputs[0].shape.height, inputs[0].shape.width});
    size_key = "output";
    receptive_field = ReceptiveField::past;
}

void Recurrent::set_projections(std::vector<Projection*> all) {
    projections = std::move(all);
    for (const Projection* projection : projections) {
        multiply_adds += projection->multiply_adds() * static_cast<double>(shape.pixels());
    }
}

void Recurrent::plan(Index batch, TensorRequests& tensors) {
    const Steps all{batch, 0, shape.pixels()};
    input_.plan(all, input_channels(), tensors);
    for (Projection* projection : projections) {
        projection->plan(all, tensors);
    }
    for (RecurrentState* state : states) {
        state->plan({batch, 0, all.count + 1}, state_channels, tensors);
        tensors.keep(state->carried, is_streaming_ ? batch * state_channels : 0);
    }
    if (mode == Mode::training) {
        gradient_.plan(all, shape.channels, tensors);
        input_gradient_.plan(all, inputs[0].layer == network_input ? 0 : input_channels(), tensors);
    }
    plan_steps(all, tensors);
}

void Recurrent::prepare() {
    std::ranges::for_each(projections, &Projection::prepare);
}

void Recurrent::forward(const Pass& pass) {
    if (mode == Mode::training) {
        prepare();
    }
    const Steps all{pass.batch, 0, shape.pixels()};
    const Index state_size = pass.batch * state_channels;
    for (const RecurrentState* state : states) {
        if (pass.position == 0) {
            fill(state_size, 0, (*state)[all.at(0)]);
        } else {
            copy_or_add(state_size, state->carried, {(*state)[all.at(0)]});
        }
    }
    swap_outer_axes(pass.batch, all.count, input_channels(), inputs[0].values, {input_[all]});
    swap_outer_axes(all.count, pass.batch, shape.channels, forward_steps(all, input_[all]),
                    {output});
    for (const RecurrentState* state : states) {
        if (state->carried) {
            copy_or_add(state_size, (*state)[all.at(all.count)], {state->carried});
        }
    }
    std::ranges::for_each(projections, &Projection::store_statistics);
}

void Recurrent::backward(const Pass& pass) {
    const Steps all{pass.batch, 0, shape.pixels()};
    const GradientTarget dx{inputs[0].gradient ? input_gradient_[all] : Span{}};
    swap_outer_axes(pass.batch, all.count, shape.channels, output_gradient, {gradient_[all]});
    backward_steps(pass, all, input_[all], gradient_, dx);
    if (dx) {
        swap_outer_axes(all.count, pass.batch, input_channels(), dx.values, inputs[0].gradient);
    }
}

std::string Recurrent::summary() const {
    return fmt::format("{}{}", count_of(shape.pixels(), "step"),
                       projections[0]->is_normalized() ? ", normalized" : "");
}

Gated::Gated(const LayerSetup& setup)
    : Recurrent(setup),
      stated_order(setup.options.choice<std::optional<GateOrder>>(
          "weights_order", std::nullopt,
          {{"alexeyab", GateOrder::alexeyab}, {"pjreddie", GateOrder::pjreddie}})) {}

}  // namespace dusknet
