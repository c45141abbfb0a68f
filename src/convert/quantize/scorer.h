#pragma once

#include "tasks/training/task_training.h"

namespace dusknet {

/// Measures what quantizing costs a model.
struct Scorer {
    MetricName metric;
    Index sample_count;
    double float_score;

    /// How many samples or objects the score counts, if each is simply right or wrong.
    std::optional<Index> trials;

    /// Scores the model with the quantization that it has now.
    std::function<Score()> measure;
};

/// With labels, it takes the task's own score. Otherwise it scores agreement with the model as it
/// is now, which must be in float. The model and the samples must outlive it.
Scorer make_scorer(Model& model, const Samples& samples, bool has_labels);

/// Without labels, no more are looked at.
constexpr Index most_compared_samples = 500;

}  // namespace dusknet
