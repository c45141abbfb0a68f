#pragma once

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

    /// "mAP50 87.10%, mAP50-95 58.20%"
    std::string headline() const;

    void print() const;
};

}  // namespace dusknet::cli
