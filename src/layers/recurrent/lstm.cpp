#include "compute/ops/axpby.h"
#include "compute/ops/recurrent_cells.h"
#include "layers/recurrent/recurrent.h"

namespace dusknet {
namespace {

/// Each gate is the sum of a projection of the input and one of the state. See LstmCell.
struct Lstm final : Gated {
    Projection of_input;
    Projection of_state;
    RecurrentState state;
    RecurrentState cell;
    StepTensor gates;
    StepTensor cell_gradient;  // of one step

    explicit Lstm(const LayerSetup& setup)
        : Gated(setup),
          of_input(*this, setup.options, {"uf", "ui", "ug", "uo"}, input_channels(),
                   state_channels),
          of_state(*this, setup.options, {"wf", "wi", "wg", "wo"}, state_channels, state_channels) {
        set_projections({&of_input, &of_state});
        states = {&state, &cell};
    }

    std::vector<Parameter*> parameters_in(GateOrder order) override {
        const auto gates_in_file =
            order == GateOrder::pjreddie ? std::array{1, 0, 3, 2} : std::array{0, 1, 2, 3};
        std::vector<Parameter*> all;
        for (Projection* projection : {&of_state, &of_input}) {
            for (const Index gate : gates_in_file) {
                projection->list_parameters(gate, all);
            }
        }
        return all;
    }

    void plan_steps(const Steps& all, TensorRequests& tensors) override {
        gates.plan(all, of_input.width(), tensors);
        cell_gradient.plan(all.at(0), mode == Mode::training ? state_channels : 0, tensors);
    }

    LstmCell cell_at(const Steps& now) const {
        return {now.samples, state_channels, gates[now], cell[now], cell[now.next()]};
    }

    Span forward_steps(const Steps& all, Span x) override {
        of_input.forward(all, x, {gates[all]});
        for (Index t = 0; t < all.count; ++t) {
            const Steps now = all.at(t);
            of_state.forward(now, state[now], {gates[now], true});
            lstm_cell(cell_at(now), state[now.next()]);
        }
        return state[all.next()];
    }

    void backward_steps(const Pass& pass, const Steps& all, Span x, const StepTensor& dy,
                        const GradientTarget& dx) override {
        const Span of_cell = cell_gradient[all.at(0)];
        fill(of_cell.size(), 0, of_cell);
        for (Index t = all.count - 1; t >= 0; --t) {
            const Steps now = all.at(t);
            lstm_cell_backward(cell_at(now), dy[now], of_cell);
            of_state.backward(now, gates[now], {t > 0 ? dy[all.at(t - 1)] : Span{}, true});
        }
        of_input.backward(all, gates[all], dx);
        of_state.finish_backward(pass, all, state[all], gates[all]);
        of_input.finish_backward(pass, all, x, gates[all]);
    }
};

}  // namespace

std::unique_ptr<Layer> make_lstm(const LayerSetup& setup) {
    return std::make_unique<Lstm>(setup);
}

}  // namespace dusknet
