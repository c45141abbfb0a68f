#pragma once

// A metric is one file here, and one line in registry.cpp. The evaluator, the log, the chart, the
// choice of the best weights and `valid` know it only by the names that it gives.

#include <cmath>
#include <span>

#include "compute/communicator.h"
#include "data/samples.h"
#include "network/architecture.h"

namespace dusknet {

/// How a metric decides which epoch's weights are kept as the best.
enum class BestWeights { ignore_it, maximize_it, minimize_it };

/// What a measured number is called, and how it is used.
struct MetricName {
    std::string_view key;      // in JSON and, after "valid_", in the log
    std::string_view label;    // for people
    bool is_fraction = false;  // shown as a percentage
    BestWeights best = BestWeights::ignore_it;
};

/// Every evaluation of a network that has a loss gives this: its mean for a sample.
constexpr MetricName loss_name{"loss", "loss", false, BestWeights::minimize_it};

/// The results of an evaluation.
struct Metrics {
    struct Entry {
        MetricName name;
        double value;
    };

    Index samples = 0;
    std::vector<Entry> entries{};  // in the order of the registry, and then the loss

    /// NaN if it was not measured.
    double operator[](const MetricName& name) const;

    /// "accuracy 97.60%, loss 0.07120". Those that decide on the best weights come first.
    std::string describe() const;
};

/// "97.60%" or "0.07120"
std::string describe_value(const MetricName& name, double value);

/// How detections are matched with the objects that are there.
struct DetectionRules {
    double iou = 0.5;         // a match needs more than this
    Index points = 0;         // how many recalls to average the precision at, or 0 for all
    double threshold = 0.25;  // of the detections that are counted as true and false positives
    double overlap = 0.45;    // the limit of non-maximum suppression
    bool coco = false;        // COCO's rule takes the place of Darknet's, and of `iou` and `points`

    /// Whether an image whose boxes are not finite counts as having none, and is no error. That
    /// happens early in a run, while the rolling statistics lag behind the weights.
    bool allows_overflow = false;
};

/// What is to be evaluated.
struct MetricSetup {
    const Architecture& network;
    const Samples& samples;
    DetectionRules rules;

    /// Whether the network predicts a text's bytes, or a class for each pixel.
    bool has_tokens() const {
        return samples.targets.has_tokens() || network.data.targets.is_per_pixel;
    }

    /// Whether a sample's greatest output and greatest target stand for its class.
    bool has_classes() const {
        return !has_tokens() &&
               (samples.targets.classes() > 0 || network.data.targets.kind == TargetKind::class_id);
    }
};

/// One sample's results. The arrays are in the order of memory.
struct EvaluatedSample {
    Index index;

    /// The output of each objective's layer: one for a classifier, and several for a detector.
    std::span<const float* const> outputs;

    /// The dense target, unless the samples have classes or boxes. Those are in their `targets`.
    const float* target;
};

class Metric {
public:
    virtual ~Metric() = default;

    /// Of the numbers that values() gives.
    virtual std::vector<MetricName> names() const = 0;

    virtual void add(const EvaluatedSample& sample) = 0;

    /// Takes in the samples that the other ranks have added.
    virtual void gather(Communicator& ranks) = 0;

    virtual std::vector<double> values() const = 0;
};

/// Each metric that applies, with no samples yet.
std::vector<std::unique_ptr<Metric>> make_metrics(const MetricSetup& setup);

}  // namespace dusknet
