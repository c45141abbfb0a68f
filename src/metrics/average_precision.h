#pragma once

// How well detections match labels, by the rules of Darknet's `detector map`.

#include "data/formats/darknet_boxes.h"
#include "predict/detection.h"

namespace dusknet {

/// Detections of this probability or less are left out of the measurement.
constexpr double least_scored_probability = 0.005;

struct ScoringRules {
    double iou = 0.5;         // a match needs more than this
    Index points = 0;         // how many recalls to average the precision at, or 0 for all
    double threshold = 0.25;  // of the detections that are counted as true and false positives
};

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
    Index images = 0;
    std::vector<DetectionCounts> classes;
    DetectionCounts
        overall;  // the mean of all classes' average precisions, and the sums of the rest
};

class DetectionScorer {
public:
    DetectionScorer(Index classes, const ScoringRules& rules);

    /// Adds an image. The detections must be in falling order of probability.
    void add(const std::vector<Detection>& detections, const std::vector<LabelledBox>& labels);

    DetectorScore score();

private:
    struct Verdict {
        float probability;
        bool right;
    };

    double average_precision(std::vector<Verdict>& verdicts, Index objects) const;

    ScoringRules rules_;
    DetectorScore counted_;
    std::vector<std::vector<Verdict>> verdicts_;  // for each class
};

}  // namespace dusknet
