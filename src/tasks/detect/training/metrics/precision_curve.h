#pragma once

#include "tasks/detect/training/metrics/matching.h"

namespace dusknet {

/// Interpolated precision over recall: for each number of objects, the best precision that goes
/// with finding at least so many.
class PrecisionCurve {
public:
    /// `ranked` has the verdicts on detections from the likeliest down.
    PrecisionCurve(const std::vector<Verdict>& ranked, Index objects);

    Index objects() const {
        return std::ssize(envelope_) - 1;
    }

    /// 0 if so many are never found.
    double precision_at(Index found) const {
        return envelope_[found];
    }

    /// The mean precision at `points` evenly spaced recalls, or at every recall if that is 0.
    /// It is NaN if there are no objects.
    double darknet_average(Index points) const;

    /// The mean precision at COCO's 101 recalls. It is NaN if there are no objects.
    double coco_average() const;

private:
    std::vector<double> envelope_;
};

}  // namespace dusknet
