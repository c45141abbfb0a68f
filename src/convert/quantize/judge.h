#pragma once

#include "metrics/metric.h"
#include "network/model.h"

namespace dusknet {

/// How good a model is.
struct Judgement {
    double score = 1;
    double drop = 0;  // what has been lost since the model was in float, as a fraction
};

/// Measures what quantizing costs a model.
class Judge {
public:
    /// With labels, it scores accuracy, mAP50 or the mean error. Otherwise it scores agreement with
    /// the model as it is now, which must be in float. The model and the samples must outlive it.
    static std::unique_ptr<Judge> make(Model& model, const Samples& samples, bool has_labels);

    virtual ~Judge() = default;

    /// Of the model with the quantization that it has now.
    virtual Judgement judge() const = 0;

    MetricName metric{"agreement", "agreement", true};
    Index sample_count = 0;
    double float_score = 1;

    /// How many samples or boxes the score counts, if each is simply right or wrong.
    std::optional<Index> trials;
};

/// Without labels, no more are looked at.
constexpr Index most_compared_samples = 500;

}  // namespace dusknet
