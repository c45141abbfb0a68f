#pragma once

#include "data/samples.h"
#include "tasks/detect/training/metrics/matching.h"
#include "tasks/training/confusion.h"
#include "tasks/training/finding.h"

namespace dusknet {

/// Pairs detections with labels whatever their classes, to see which classes are confused and which
/// labels may be wrong.
class LabelAudit {
public:
    LabelAudit(Index classes, double threshold) : confusion_(classes + 1), threshold_(threshold) {
        confusion_.ends_with_background = true;
    }

    /// The detections are in falling order of probability.
    void add(Index sample, const std::vector<Detection>& detections,
             const std::vector<LabelledBox>& labels);

    const ConfusionMatrix& confusion() const {
        return confusion_;
    }

    /// Their illustrations have the labels dashed.
    Findings suspects(const ClassNames& names, Index most, const Samples& samples) const;

private:
    struct Suspect {
        Index sample;
        double weight;
        Index found;  // the class
        float probability;
        Box box;
        std::optional<Index> labelled;  // the label's class, if there is one
    };

    ConfusionMatrix confusion_;
    double threshold_;
    std::vector<Suspect> suspects_;
};

}  // namespace dusknet
