#pragma once

#include "network/plan/plan.h"
#include "train/optim/updater.h"
#include "train/optim/weight_average.h"

namespace dusknet {

/// Turns a training plan's gradients into changes of its model, with an Updater for each group of
/// parameters.
class Optimizer {
public:
    /// `is_single_process` is false if the gradients will be summed over ranks.
    Optimizer(Plan& plan, bool is_single_process);

    StepRates rates_at(Index step, double learning_rate) const;

    // See Updater.
    void begin_step(Span inputs, Index samples);
    void update(Span step_state, Span halted);

    /// Call this before reading the parameters, since an updater may have put some updates off.
    /// Returns whether any had.
    bool flush();

    /// If the weights are averaged: gives the model the average, or on the next call its own
    /// values.
    void swap_average();

    /// Everything that decides the next update, bit for bit, the parameters included.
    Records save();

    /// Returns false, and changes nothing, if the state is of other layers or another optimizer.
    bool restore(Records state);

private:
    struct UpdatedGroup {
        const ParameterGroup& group;
        std::unique_ptr<Updater> updater;
    };

    /// A parameter's values, or an updater's array for them.
    struct TaggedArray {
        std::string tag;
        const Parameter* parameter;
        Span values;
    };

    std::vector<TaggedArray> list_arrays();
    Records save_without_average();
    Span measure_clipping_factor();

    Model& model_;
    UpdateRule rule_;
    std::vector<UpdatedGroup> groups_;
    std::vector<Span> gradients_;  // those of each device
    Buffer square_sums_;
    Buffer clipping_factor_{1};
    std::optional<WeightAverage> average_;
};

/// The tag of the optimizer's kind in its state.
constexpr const char* optimizer_kind_tag = "kind";

/// What the tags of a parameter's state start with: "3/weights/" for those of layer 3.
std::string state_prefix(const Parameter& parameter);

}  // namespace dusknet
