#pragma once

#include "compute/gpu/step_queue.h"
#include "network/test_views.h"
#include "tasks/training/task_training.h"
#include "train/batch_layout.h"
#include "train/validation/frozen_outputs.h"

namespace dusknet {

/// Measures a model on samples: by its loss if it has one, and by its task's metric.
class Evaluator {
public:
    /// Makes an inference plan that takes `batch` samples at a time.
    Evaluator(Model& model, const Samples& samples, Index batch, const DetectionRules& rules = {});

    /// For a caller that evaluates again and again while the model trains. It keeps FrozenOutputs,
    /// lets the metric calibrate the model, and spares itself any test-time augmentation.
    void follow_training();

    /// With the model's parameters as they are now. The ranks divide the samples, and each gets the
    /// metrics of them all.
    Metrics evaluate(Communicator& ranks = single_process());

    /// Shows the metric about `most` samples, in batches from all over the set. Returns how many.
    Index evaluate_about(Index most);

    /// The same as metric(), to outlast the next evaluation. Null if other ranks had some of the
    /// samples.
    std::shared_ptr<const Metric> whole_metric() const {
        return seen_ == setup_.samples.size() ? metric_ : nullptr;
    }

    /// The names of the numbers that evaluate() gives.
    std::vector<MetricName> names() const;

    /// The metric as the last evaluation left it.
    const Metric& metric() const {
        return *metric_;
    }

private:
    /// A batch that has been submitted, and whose results have not been taken.
    struct PendingBatch {
        Range samples;
        const float* targets;
    };

    /// Leaves out `gap` samples after each batch. Returns the sum of the losses.
    double show_metric(Range mine, Index gap);
    void make_queue();
    Shape input_for(Index sample) const;
    void resize(const Shape& input);
    Index loss_floats() const;
    Index output_offset(size_t objective) const;
    PendingBatch start_batch(Range samples);
    void run_batch(Range samples, float* targets);
    double finish_batch(const PendingBatch& batch);

    Plan plan_;
    TestViews views_{plan_};
    MetricSetup setup_;
    BatchReader reader_;
    std::optional<BatchLayout> layout_;
    std::vector<const Layer*> decoded_;  // whose outputs the metric is shown
    Buffer batch_;
    Buffer results_;  // the loss and its parts, then the batch's outputs for each objective
    std::unique_ptr<StepQueue> queue_;
    std::unique_ptr<FrozenOutputs> frozen_;
    std::shared_ptr<Metric> metric_;
    Index seen_ = 0;
    bool calibrates_ = false;
};

}  // namespace dusknet
