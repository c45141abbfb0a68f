#pragma once

#include <deque>

#include "network/plan/plan.h"
#include "train/optim/lazy_sgd.h"

namespace dusknet {

/// Everything that decides the next update, bit for bit.
struct OptimizerState {
    Index method = 0;

    /// For each parameter of a weights file: its values, then its velocities and squares if it has
    /// them. All are in the order of that file.
    std::vector<std::vector<float>> arrays;

    LazySgd::Backlog backlog;  // empty unless inputs are sparse
};

/// Turns a network's gradients into changes of its parameters.
class Optimizer {
public:
    /// With `lazy`, a sparse input's weights are updated only where the batch has features.
    Optimizer(Plan& network, bool lazy);

    StepRates rates_at(Index step, double learning_rate) const;

    /// Comes before a step's forward pass.
    void begin_step(const SparseView& sparse_inputs);

    void update(Span step_state, Span halted);

    /// Call this before reading the weights: with sparse inputs, some updates wait until then.
    void settle();

    OptimizerState state();

    /// Returns false, and changes nothing, if the state is of another network or method.
    bool restore(const OptimizerState& state);

private:
    /// What is kept for one store's learned values.
    struct Moments {
        Buffer velocities;
        Buffer squares;
    };

    /// An array of the state.
    struct Kept {
        const Parameter* parameter;
        Span values;
    };

    UpdateRule rule_for(const ParameterStore::Group& group) const;
    std::vector<Kept> kept_arrays();

    Plan& network_;
    UpdateRule rule_;
    std::deque<Moments> moments_;
    std::optional<LazySgd> lazy_;  // takes over the first group of the first store
};

}  // namespace dusknet
