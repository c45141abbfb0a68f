#pragma once

// How well detections match labels, by the rules of Darknet's `detector map`.

#include "metrics/metric.h"
#include "predict/detection.h"

namespace dusknet {

constexpr MetricName map50_name{"map50", "mAP50", true};
constexpr MetricName map_name{"map", "mAP", true, BestWeights::maximize_it};

/// Of one class, or of all.
struct DetectionCounts {
    double average_precision = 0;
    Index objects = 0;
    Index detections = 0;

    // Of the detections above the rules' threshold.
    Index true_positives = 0;
    Index false_positives = 0;
    double total_iou = 0;  // of the true ones

    double precision() const;
    double recall() const;
};

struct DetectorScore {
    std::vector<DetectionCounts> classes;
    DetectionCounts
        overall;  // the mean of all classes' average precisions, and the sums of the rest
};

class AveragePrecision final : public Metric {
public:
    explicit AveragePrecision(const MetricSetup& setup) : setup_(setup) {}

    /// `map` is at the rules' IoU, and `map50` is the same, or NaN unless that is 0.5.
    std::vector<MetricName> names() const override {
        return {map50_name, map_name};
    }

    void add(const EvaluatedSample& sample) override;

    /// Adds an image by its detections, which must be in falling order of probability.
    void match(const std::vector<Detection>& detections, const std::vector<LabelledBox>& labels);

    void gather(Communicator& ranks) override;
    std::vector<double> values() const override;

    DetectorScore score() const;

private:
    struct MatchedDetection {
        Index number;  // of the class
        double probability;
        double iou;  // with the object that it found, or 0 if it is a false positive
    };

    MetricSetup setup_;
    std::vector<MatchedDetection> detections_;
    std::vector<Index> objects_;  // the class of each
};

}  // namespace dusknet
