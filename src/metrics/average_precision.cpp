#include "metrics/average_precision.h"

namespace dusknet {
namespace {

double ratio(Index part, Index whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

struct Match {
    Index label = -1;
    double iou;
};

/// The label of the detection's class that it overlaps most, if by more than `least`.
Match best_match(const Detection& detection, const std::vector<LabelledBox>& labels, bool difficult,
                 double least) {
    Match best{.iou = least};
    for (Index i = 0; i < std::ssize(labels); ++i) {
        if (labels[i].number == detection.number && labels[i].difficult == difficult) {
            const double iou = intersection_over_union(detection.box, labels[i].box);
            best = iou > best.iou ? Match{i, iou} : best;
        }
    }
    return best;
}

}  // namespace

double DetectionCounts::precision() const {
    return ratio(true_positives, true_positives + false_positives);
}

double DetectionCounts::recall() const {
    return ratio(true_positives, objects);
}

DetectionScorer::DetectionScorer(Index classes, const ScoringRules& rules)
    : rules_(rules), verdicts_(classes) {
    counted_.classes.resize(classes);
}

/// The first detection to claim a label is right. Later ones are wrong, and get no second choice.
void DetectionScorer::add(const std::vector<Detection>& detections,
                          const std::vector<LabelledBox>& labels) {
    ++counted_.images;
    for (const LabelledBox& label : labels) {
        counted_.classes[label.number].objects += label.difficult ? 0 : 1;
    }
    std::vector<bool> claimed(labels.size());
    for (const Detection& detection : detections) {
        const Match match = best_match(detection, labels, false, rules_.iou);
        if (match.label < 0 && best_match(detection, labels, true, rules_.iou).label >= 0) {
            continue;
        }
        const bool right = match.label >= 0 && !claimed[match.label];
        if (right) {
            claimed[match.label] = true;
        }
        verdicts_[detection.number].push_back({detection.probability, right});
        DetectionCounts& counts = counted_.classes[detection.number];
        ++counts.detections;
        if (detection.probability > rules_.threshold) {
            ++(right ? counts.true_positives : counts.false_positives);
            counts.total_iou += right ? match.iou : 0;
        }
    }
}

double DetectionScorer::average_precision(std::vector<Verdict>& verdicts, Index objects) const {
    if (objects == 0) {
        return 0;
    }
    std::stable_sort(verdicts.begin(), verdicts.end(),
                     [](Verdict a, Verdict b) { return a.probability > b.probability; });
    // The best precision that goes with finding at least so many objects.
    std::vector<double> envelope(objects + 1);
    Index found = 0;
    for (Index rank = 0; rank < std::ssize(verdicts); ++rank) {
        if (verdicts[rank].right) {
            ++found;
            envelope[found] = ratio(found, rank + 1);
        }
    }
    for (Index i = objects - 1; i >= 0; --i) {
        envelope[i] = std::max(envelope[i], envelope[i + 1]);
    }
    const Index points = rules_.points == 0 ? objects : rules_.points;
    double sum = 0;
    for (Index i = 0; i < points; ++i) {
        sum += envelope[rules_.points == 0 ? i + 1 : divide_up(i * objects, points - 1)];
    }
    return sum / static_cast<double>(points);
}

DetectorScore DetectionScorer::score() {
    DetectorScore score = counted_;
    DetectionCounts& all = score.overall;
    for (size_t number = 0; number < score.classes.size(); ++number) {
        DetectionCounts& one = score.classes[number];
        one.average_precision = average_precision(verdicts_[number], one.objects);
        all.average_precision += one.average_precision / static_cast<double>(score.classes.size());
        all.objects += one.objects;
        all.detections += one.detections;
        all.true_positives += one.true_positives;
        all.false_positives += one.false_positives;
        all.total_iou += one.total_iou;
    }
    return score;
}

}  // namespace dusknet
