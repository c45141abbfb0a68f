#include "compute/ops/activations.h"
#include "compute/ops/recurrent_cells.h"
#include "layers/recurrent/recurrent.h"

namespace dusknet {
namespace {

/// The reset gate acts before the state's product, as in Darknet and in Cho's paper. See GruCell.
struct Gru final : Gated {
    Projection gates_of_input;
    Projection gates_of_state;
    Projection candidate_of_input;
    Projection candidate_of_state;
    bool is_tanh;
    RecurrentState state;
    StepTensor gates;
    StepTensor candidates;
    StepTensor reset_states;
    StepTensor reset_gradient;  // of one step

    explicit Gru(const LayerSetup& setup)
        : Gated(setup),
          gates_of_input(*this, setup.options, {"uz", "ur"}, input_channels(), state_channels),
          gates_of_state(*this, setup.options, {"wz", "wr"}, state_channels, state_channels),
          candidate_of_input(*this, setup.options, {"uh"}, input_channels(), state_channels),
          candidate_of_state(*this, setup.options, {"wh"}, state_channels, state_channels),
          is_tanh(setup.options.flag("tanh")) {
        set_projections(
            {&gates_of_input, &gates_of_state, &candidate_of_input, &candidate_of_state});
        states = {&state};
    }

    std::vector<Parameter*> parameters_in(GateOrder order) override {
        const bool is_state_first = order == GateOrder::pjreddie;
        std::vector<Parameter*> all;
        for (const bool of_state : {is_state_first, !is_state_first}) {
            Projection& of_gates = of_state ? gates_of_state : gates_of_input;
            of_gates.list_parameters(0, all);
            of_gates.list_parameters(1, all);
            (of_state ? candidate_of_state : candidate_of_input).list_parameters(0, all);
        }
        return all;
    }

    void plan_steps(const Steps& all, TensorRequests& tensors) override {
        gates.plan(all, gates_of_input.width(), tensors);
        candidates.plan(all, state_channels, tensors);
        reset_states.plan(all, state_channels, tensors);
        reset_gradient.plan(all.at(0), mode == Mode::training ? state_channels : 0, tensors);
    }

    GruCell cell_at(const Steps& now) const {
        return {now.samples, state_channels, gates[now], candidates[now], state[now], is_tanh};
    }

    Span forward_steps(const Steps& all, Span x) override {
        gates_of_input.forward(all, x, {gates[all]});
        candidate_of_input.forward(all, x, {candidates[all]});
        for (Index t = 0; t < all.count; ++t) {
            const Steps now = all.at(t);
            gates_of_state.forward(now, state[now], {gates[now], true});
            apply_activation(now.samples, gates.channels, Activation::logistic, gates[now],
                             gates[now]);
            gru_reset(cell_at(now), reset_states[now]);
            candidate_of_state.forward(now, reset_states[now], {candidates[now], true});
            apply_activation(now.samples, state_channels,
                             is_tanh ? Activation::tanh : Activation::logistic, candidates[now],
                             candidates[now]);
            gru_blend(cell_at(now), state[now.next()]);
        }
        return state[all.next()];
    }

    void backward_steps(const Pass& pass, const Steps& all, Span x, const StepTensor& dy,
                        const GradientTarget& dx) override {
        const Span of_reset = reset_gradient[all.at(0)];
        for (Index t = all.count - 1; t >= 0; --t) {
            const Steps now = all.at(t);
            const Span of_old_state = t > 0 ? dy[all.at(t - 1)] : Span{};
            gru_blend_backward(cell_at(now), dy[now], of_old_state);
            candidate_of_state.backward(now, candidates[now], {of_reset});
            gru_reset_backward(cell_at(now), of_reset, of_old_state);
            gates_of_state.backward(now, gates[now], {of_old_state, true});
        }
        gates_of_input.backward(all, gates[all], dx);
        candidate_of_input.backward(all, candidates[all], {dx.values, true});
        gates_of_state.finish_backward(pass, all, state[all], gates[all]);
        gates_of_input.finish_backward(pass, all, x, gates[all]);
        candidate_of_state.finish_backward(pass, all, reset_states[all], candidates[all]);
        candidate_of_input.finish_backward(pass, all, x, candidates[all]);
    }
};

}  // namespace

std::unique_ptr<Layer> make_gru(const LayerSetup& setup) {
    return std::make_unique<Gru>(setup);
}

}  // namespace dusknet
