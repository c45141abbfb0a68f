#pragma once

#include "base/json.h"
#include "data/class_names.h"
#include "metrics/average_precision.h"

namespace dusknet::cli {

/// What `valid` says of a detector.
struct DetectorReport {
    DetectorScore score;
    std::optional<BestThreshold> best;
    const ClassNames& names;
    DetectionRules rules;
    Index images;

    /// --iou or --points was given. Scripts that give them expect their mean as JSON's `map`.
    bool has_chosen_rule;

    /// "mAP50 87.10%, mAP50-95 58.20%"
    std::string headline() const;

    void print() const;

    /// To an object that already holds the metrics.
    void add_to(Json& object) const;
};

}  // namespace dusknet::cli
