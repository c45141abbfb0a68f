#include <fmt/format.h>

#include "compute/ops/axpby.h"
#include "layers/parts/activations.h"
#include "layers/recurrent/recurrent.h"

namespace dusknet {
namespace {

Activation read_rnn_activation(Section& options) {
    const Activation activation = read_activation(options, Activation::logistic);
    if (mixes_channels(activation)) {
        options.reject("activation", "[rnn] takes only those that act on each value by itself");
    }
    if (!has_derivative_at_output(activation)) {
        const Section::TrainingKeys only_for_training(options);
        options.object_to("activation",
                          "[rnn] trains only with linear, relu, leaky, logistic or tanh");
    }
    return activation;
}

/// AlexeyAB's key `logistic` gives the state's projection another.
Activation read_self_activation(Section& options, Activation usual) {
    const Index choice = options.integer("logistic", 0, {0, 2});
    if (choice == 2) {
        options.refuse_in_training({"logistic"});
    }
    return std::array{usual, Activation::logistic, Activation::loggy}[choice];
}

/// Darknet's form, in which each of three projections is activated by itself:
/// state = of_input(x) + of_state(old state), and y = to_output(state).
struct Rnn final : Recurrent {
    Activation activation;
    Index hidden;
    Projection of_input;
    Projection of_state;
    Projection to_output;
    bool adds_old_state;
    RecurrentState state;
    StepTensor outputs;
    StepTensor state_gradients;  // of the state after each step

    explicit Rnn(const LayerSetup& setup)
        : Recurrent(setup),
          activation(read_rnn_activation(setup.options)),
          hidden(setup.options.integer("hidden", shape.channels)),
          of_input(*this, setup.options, {"input"}, input_channels(), hidden, activation),
          of_state(*this, setup.options, {"self"}, hidden, hidden,
                   read_self_activation(setup.options, activation)),
          to_output(*this, setup.options, {"output"}, hidden, shape.channels, activation),
          adds_old_state(setup.options.flag("shortcut")) {
        state_channels = setup.checked({hidden, shape.height, shape.width}).channels;
        set_projections({&of_input, &of_state, &to_output});
        states = {&state};
    }

    std::vector<Parameter*> parameters() override {
        std::vector<Parameter*> all;
        for (Projection* projection : projections) {
            projection->list_parameters(0, all);
        }
        return all;
    }

    void plan_steps(const Steps& all, TensorRequests& tensors) override {
        outputs.plan(all, shape.channels, tensors);
        state_gradients.plan(all, mode == Mode::training ? hidden : 0, tensors);
    }

    Span forward_steps(const Steps& all, Span x) override {
        of_input.forward(all, x, {state[all.next()]});
        for (Index t = 0; t < all.count; ++t) {
            const Steps now = all.at(t);
            const GradientTarget sum{state[now.next()], true};
            of_state.forward(now, state[now], sum);
            if (adds_old_state) {
                copy_or_add(now.samples * hidden, state[now], sum);
            }
        }
        to_output.forward(all, state[all.next()], {outputs[all]});
        return outputs[all];
    }

    void backward_steps(const Pass& pass, const Steps& all, Span x, const StepTensor& dy,
                        const GradientTarget& dx) override {
        to_output.backward(all, dy[all], {state_gradients[all]});
        for (Index t = all.count - 1; t >= 0; --t) {
            const Steps now = all.at(t);
            const GradientTarget earlier{t > 0 ? state_gradients[all.at(t - 1)] : Span{}, true};
            of_state.backward(now, state_gradients[now], earlier);
            if (adds_old_state && earlier) {
                copy_or_add(now.samples * hidden, state_gradients[now], earlier);
            }
        }
        of_input.backward(all, state_gradients[all], dx);
        to_output.finish_backward(pass, all, state[all.next()], dy[all]);
        of_state.finish_backward(pass, all, state[all], state_gradients[all]);
        of_input.finish_backward(pass, all, x, state_gradients[all]);
    }

    std::string summary() const override {
        return fmt::format("{}, {}", Recurrent::summary(), name_of(activation));
    }
};

}  // namespace

std::unique_ptr<Layer> make_rnn(const LayerSetup& setup) {
    return std::make_unique<Rnn>(setup);
}

}  // namespace dusknet
