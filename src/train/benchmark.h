#pragma once

#include "data/batch_reader.h"
#include "network/plan/plan.h"

namespace dusknet {

/// Medians, in seconds.
struct LayerTimes {
    double forward = 0;
    double backward = 0;
};

struct Profile {
    std::vector<LayerTimes> layers;  // those that do not run have no time
    double step = 0;                 // the median of the same steps
};

/// How a step would run with a core for each thread. See cpu::ScalingModel.
struct StepScaling {
    Index barriers = 0;
    Index tasks = 0;
    double serial_seconds = 0;    // outside the parallel jobs
    double parallel_seconds = 0;  // of all their tasks together
    double modelled_seconds = 0;  // of the whole step
};

/// Runs steps on random input that is already in memory, through the same code as `train` and
/// `test`. The plan's mode says which kind of step.
class Benchmark {
public:
    explicit Benchmark(Plan& plan);

    /// The time of each step, in seconds, for about `seconds` in all and at least three steps.
    std::vector<double> time_steps(double seconds);

    /// Times each layer, waiting for its device after each.
    Profile time_layers(double seconds);

    /// The model for the fastest of the steps in about `seconds`.
    StepScaling model_scaling(double seconds);

private:
    Plan& plan_;
    std::function<void()> step_;
    std::function<void()> finish_ = [] {
    };
};

void fill_with_random_inputs(const InputSpec& spec, Index samples, float* inputs);
void fill_with_random_samples(const DataSpec& spec, Index samples, const HostBatch& batch);

double median(std::vector<double> values);

}  // namespace dusknet
