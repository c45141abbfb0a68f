#pragma once

#include "base/json.h"
#include "data/class_names.h"
#include "metrics/average_precision.h"

namespace dusknet::cli {

/// What `valid` says of a detector.
struct DetectorReport {
    DetectorScore score;
    const ClassNames& names;
    DetectionRules rules;
    Index images;

    void print() const;

    /// All but the metrics themselves.
    void add_to(Json& object) const;
};

}  // namespace dusknet::cli
