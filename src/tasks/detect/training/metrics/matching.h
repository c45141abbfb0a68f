#pragma once

// Which of an image's detections are right. They must be in falling order of probability.

#include <array>

#include "image/box.h"
#include "tasks/detect/detection.h"

namespace dusknet {

enum class Verdict : std::uint8_t { false_positive, true_positive, ignored };

struct BoxMatch {
    Verdict verdict = Verdict::false_positive;

    // The label that a true positive has claimed, and their overlap.
    Index label = -1;
    double iou = 0;
};

/// Whether a detector is expected to find it.
inline bool counts_as_object(const LabelledBox& label) {
    return !label.difficult && !label.is_crowd;
}

/// A detection claims the object that it overlaps most, if by more than `least_iou`. It gets no
/// second choice if that one is taken.
std::vector<BoxMatch> match_as_darknet(const std::vector<Detection>& detections,
                                       const std::vector<LabelledBox>& labels, double least_iou);

/// COCO's thresholds of IoU are 0.5, 0.55 and so on up to 0.95.
constexpr size_t coco_ious = 10;
using CocoMatches = std::array<BoxMatch, coco_ious>;

struct CocoRule {
    /// Of a detection with one of the labels. By default, that of their boxes.
    std::function<double(const Detection&, Index)> overlap{};

    Index most_of_class = 100;  // only the first detections count
};

/// At each threshold, a detection claims the object that it overlaps most of those still free.
std::vector<CocoMatches> match_as_coco(const std::vector<Detection>& detections,
                                       const std::vector<LabelledBox>& labels,
                                       const CocoRule& rule = {});

}  // namespace dusknet
