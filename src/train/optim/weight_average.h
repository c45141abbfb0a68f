#pragma once

#include <deque>

#include "base/records.h"
#include "network/model.h"

namespace dusknet {

/// An exponential moving average of all that training changes: the learned values, and the rolling
/// statistics that go with them.
class WeightAverage {
public:
    /// Starts at the model's values. Each step keeps up to `alpha` of the average.
    WeightAverage(Model& model, double alpha);

    /// The share that the values after a step take. It is larger early in a run, so that the
    /// average soon forgets where it started.
    float share_of(Index step) const;

    /// Takes the share from a StepState. It does nothing if `halted`.
    void update(Span step_state, Span halted);

    /// Gives the model the average, and keeps the model's values until the next call.
    void swap_with_model();

    /// Adds a record for each parameter, under a tag that starts with `prefix`.
    void save(Records& state, const std::string& prefix);

    /// Reads the records of save(), without their prefix. An average that they lack, as in a run
    /// that had none, starts at the model's values.
    void restore(const Records& state);

private:
    struct Part {
        Span values;  // the start of a ParameterStore
        Buffer buffer;

        Span average() {
            return {buffer, values.device()};
        }
    };

    /// Calls visit(parameter, its average) for each that has one.
    void for_each_average(const std::function<void(const Parameter&, Span)>& visit);

    Model& model_;
    double alpha_;
    std::deque<Part> parts_;
};

}  // namespace dusknet
