#include "tasks/detect/training/metrics/matching.h"

#include <map>

#include "tasks/detect/box_grid.h"

namespace dusknet {
namespace {

/// How much a detection overlaps one label of its class.
struct Overlap {
    Index label;
    double amount;
};

/// The IoU, or for a crowd the share of `box` that lies within it. A float would round an overlap
/// of exactly 0.7 to below that threshold.
double coco_overlap(const Box& box, const LabelledBox& label) {
    const Box& other = label.box;
    const double width = std::min(box.right(), other.right()) - std::max(box.left(), other.left());
    const double height = std::min(box.bottom(), other.bottom()) - std::max(box.top(), other.top());
    if (width <= 0 || height <= 0) {
        return 0;
    }
    const auto area_of = [](const Box& one) {
        return static_cast<double>(one.width) * one.height;
    };
    const double shared = width * height;
    return shared / (label.is_crowd ? area_of(box) : area_of(box) + area_of(other) - shared);
}

/// Matches detections at one of COCO's thresholds, and remembers which labels they have claimed.
struct CocoMatcher {
    const std::vector<LabelledBox>& labels;
    double least_iou;
    std::vector<bool> claimed = std::vector<bool>(labels.size());

    BoxMatch match(const std::vector<Overlap>& overlaps) {
        if (const Overlap* object = claim(overlaps, true)) {
            return {Verdict::true_positive, object->label, object->amount};
        }
        return {claim(overlaps, false) != nullptr ? Verdict::ignored : Verdict::false_positive};
    }

    /// Takes the best free label among the objects, or among the rest. The last wins a tie, and a
    /// crowd always stays free.
    const Overlap* claim(const std::vector<Overlap>& overlaps, bool among_objects) {
        const Overlap* best = nullptr;
        for (const Overlap& overlap : overlaps) {
            if (!claimed[overlap.label] &&
                counts_as_object(labels[overlap.label]) == among_objects &&
                overlap.amount >= (best != nullptr ? best->amount : least_iou)) {
                best = &overlap;
            }
        }
        if (best != nullptr) {
            claimed[best->label] = !labels[best->label].is_crowd;
        }
        return best;
    }
};

/// The overlaps that reach the lowest threshold.
std::vector<Overlap> coco_overlaps(const Detection& detection,
                                   const std::vector<LabelledBox>& labels, const CocoRule& rule) {
    std::vector<Overlap> overlaps;
    for (Index i = 0; i < std::ssize(labels); ++i) {
        if (labels[i].number != detection.number) {
            continue;
        }
        const double amount =
            rule.overlap ? rule.overlap(detection, i) : coco_overlap(detection.box, labels[i]);
        if (amount >= 0.5) {
            overlaps.push_back({i, amount});
        }
    }
    return overlaps;
}

/// Which of the `near` labels the detection overlaps most, if by more than `least_iou`: among the
/// objects, or among the rest. The first label wins a tie.
std::optional<Overlap> greatest_overlap(const Detection& detection,
                                        const std::vector<LabelledBox>& labels,
                                        const std::vector<Index>& near, bool among_objects,
                                        double least_iou) {
    std::optional<Overlap> best;
    for (const Index i : near) {
        const double iou = intersection_over_union(detection.box, labels[i].box);
        if (counts_as_object(labels[i]) == among_objects && iou > least_iou &&
            (!best || std::pair(iou, -i) > std::pair(best->amount, -best->label))) {
            best = Overlap{i, iou};
        }
    }
    return best;
}

}  // namespace

std::vector<BoxMatch> match_as_darknet(const std::vector<Detection>& detections,
                                       const std::vector<LabelledBox>& labels, double least_iou) {
    std::vector<BoxMatch> matches(detections.size());
    std::vector<bool> claimed(labels.size());
    BoxesByClass grids(least_iou);
    for (Index i = 0; i < std::ssize(labels); ++i) {
        grids[labels[i].number].add(i, labels[i].box);
    }
    for (size_t i = 0; i < detections.size(); ++i) {
        const std::vector<Index>& near = grids[detections[i].number].near(detections[i].box);
        const std::optional<Overlap> object =
            greatest_overlap(detections[i], labels, near, true, least_iou);
        if (object && !claimed[object->label]) {
            claimed[object->label] = true;
            matches[i] = {Verdict::true_positive, object->label, object->amount};
        } else if (!object && greatest_overlap(detections[i], labels, near, false, least_iou)) {
            matches[i] = {Verdict::ignored};
        }
    }
    return matches;
}

std::vector<CocoMatches> match_as_coco(const std::vector<Detection>& detections,
                                       const std::vector<LabelledBox>& labels,
                                       const CocoRule& rule) {
    std::vector<CocoMatcher> matchers;
    matchers.reserve(coco_ious);
    for (size_t level = 0; level < coco_ious; ++level) {
        matchers.push_back({labels, static_cast<double>(50 + 5 * level) / 100});
    }
    std::vector<CocoMatches> matches(detections.size());
    std::map<Index, Index> seen_of_class;
    for (size_t i = 0; i < detections.size(); ++i) {
        if (++seen_of_class[detections[i].number] > rule.most_of_class) {
            matches[i].fill({Verdict::ignored});
            continue;
        }
        const std::vector<Overlap> overlaps = coco_overlaps(detections[i], labels, rule);
        for (size_t level = 0; level < coco_ious && !overlaps.empty(); ++level) {
            matches[i][level] = matchers[level].match(overlaps);
        }
    }
    return matches;
}

}  // namespace dusknet
