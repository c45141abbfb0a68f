#pragma once

// How a task's results are measured and reported. The evaluator, the log, the chart and the choice
// of the best weights know a metric only by the names that it gives.

#include <cmath>
#include <span>

#include "base/json.h"
#include "compute/mpi/communicator.h"
#include "data/data_set.h"
#include "network/model.h"
#include "tasks/training/confusion.h"
#include "tasks/training/finding.h"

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

/// The mean loss of a sample, which every evaluation gives if the network has a loss.
constexpr MetricName loss_name{"loss", "loss", false, BestWeights::minimize_it};

/// Every log has a column for accuracy, whether or not it is measured.
constexpr MetricName accuracy_name{"top1", "accuracy", true, BestWeights::maximize_it};

/// The results of an evaluation.
struct Metrics {
    struct Entry {
        MetricName name;
        double value;
    };

    Index samples = 0;
    std::vector<Entry> entries{};  // the metric's, and then the loss

    /// NaN if it was not measured.
    double operator[](const MetricName& name) const;

    /// "accuracy 97.60%, loss 0.07120". Those that decide on the best weights come first.
    std::string describe() const;
};

/// "97.60%", or a dash for NaN.
std::string percent_or_dash(double fraction);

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

    bool is_chosen = false;  // whether the caller has set `iou` or `points`
};

/// What is to be evaluated.
struct MetricSetup {
    const Architecture& network;
    const Samples& samples;
    DetectionRules rules;
};

/// What a report is to show. A picture's path is empty unless it is wanted.
struct ReportOptions {
    std::optional<Index> mistakes{};  // how many of the worst to list
    std::string confusion{};
    std::string curves{};
    std::string worst{};
    std::string page{};
    std::string title{};  // of the pictures

    Index mistakes_to_list() const {
        return mistakes.value_or(10);
    }

    bool reviews_labels() const {
        return mistakes || !page.empty();
    }

    /// Throws if it asks for what only classes have. The network has `learned` something else.
    void require_no_classes(const std::string& cfg, std::string_view learned) const;
};

/// An evaluation that is to be reported.
struct Report {
    const Metrics& metrics;
    const DataSet& data;
    const ReportOptions& options;
};

/// One sample's results. The arrays are in the order of memory.
struct EvaluatedSample {
    Index index;

    /// The output of each objective's layer, and then of any companions.
    std::span<const float* const> outputs;

    /// The dense target, unless the samples have classes or boxes. Those are in their `targets`.
    const float* target;
};

class Metric {
public:
    virtual ~Metric() = default;

    /// The names of the numbers that values() gives.
    virtual std::vector<MetricName> names() const = 0;

    virtual void add(const EvaluatedSample& sample) = 0;

    /// Takes in the samples that the other ranks have added.
    virtual void gather(Communicator& ranks) = 0;

    /// During a run, it may then set what the model takes from validation, such as thresholds.
    virtual void calibrate(Model& /*model*/) {}

    virtual std::vector<double> values() const = 0;

    /// Throws if it cannot show what is asked for.
    virtual void check(const ReportOptions& /*options*/) const {}

    // The scores that `valid` prints.
    virtual std::string text(const Report& report) const;
    virtual Json json(const Report& report) const;

    // The rest is only of the samples that this rank has added.

    virtual std::optional<ConfusionMatrix> confusion() const {
        return std::nullopt;
    }

    /// The worst first.
    virtual Findings mistakes(const ClassNames& names, Index most) const = 0;

    /// A sentence on what their illustrations show.
    virtual std::string key_to_mistakes() const {
        return {};
    }

    /// Labels that the model contradicts with confidence, the surest first.
    virtual Findings suspects(const ClassNames& /*names*/, Index /*most*/) const {
        return {};
    }

    /// Whether it may have any.
    virtual bool doubts_labels() const {
        return true;
    }

    /// A picture of its own for the report, as SVG.
    virtual std::string chart(const Report& /*report*/) const {
        return {};
    }

    virtual void save_pictures(const Report& /*report*/) const {}
};

}  // namespace dusknet
