#pragma once

#include "compute/communicator.h"
#include "compute/step_queue.h"
#include "network/plan/plan.h"
#include "train/batch.h"

namespace dusknet {

struct Metrics {
    Index samples = 0;
    double loss = 0;             // per sample
    std::optional<double> top1;  // absent if the network does not give classes
};

/// Whether the greatest output and the greatest target stand for classes.
bool classifies(const Architecture& network, const Samples& samples);

/// Measures an inference network on samples.
class Evaluator {
public:
    /// Is shown each sample's outputs and target, in the order of memory.
    using Visitor = std::function<void(Index sample, const float* outputs, const float* target)>;

    /// Without a visitor, only the totals leave the network's device.
    explicit Evaluator(Plan& network, Visitor visitor = nullptr);

    /// A team divides the samples, and each rank gets the metrics of them all.
    Metrics evaluate(const Samples& samples, Communicator& ranks = single_process());

private:
    void run_batch(const Pass& pass);
    void show(const Samples& samples, Range shown, const float* outputs) const;

    Plan& network_;
    Visitor visitor_;
    BatchLayout layout_;
    Buffer batch_;
    Buffer results_;  // the loss, the count of right answers, then the outputs for a visitor
    std::unique_ptr<StepQueue> queue_;
};

}  // namespace dusknet
