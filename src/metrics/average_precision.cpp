#include "metrics/average_precision.h"

#include "base/fail.h"

namespace dusknet {
namespace {

/// Detections of this probability or less are left out of the measurement.
constexpr float least_scored_probability = 0.005F;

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

/// Of precision over recall, for one class's detections from the likeliest down. It is the mean at
/// `points` recalls, or at every recall if that is 0.
double area_under_curve(const std::vector<bool>& is_right, Index objects, Index points) {
    if (objects == 0) {
        return 0;
    }
    // The best precision that goes with finding at least so many objects.
    std::vector<double> envelope(objects + 1);
    Index found = 0;
    for (Index rank = 0; rank < std::ssize(is_right); ++rank) {
        if (is_right[rank]) {
            ++found;
            envelope[found] = ratio(found, rank + 1);
        }
    }
    for (Index i = objects - 1; i >= 0; --i) {
        envelope[i] = std::max(envelope[i], envelope[i + 1]);
    }
    const Index count = points == 0 ? objects : points;
    double sum = 0;
    for (Index i = 0; i < count; ++i) {
        sum += envelope[points == 0 ? i + 1 : divide_up(i * objects, points - 1)];
    }
    return sum / static_cast<double>(count);
}

}  // namespace

double DetectionCounts::precision() const {
    return ratio(true_positives, true_positives + false_positives);
}

double DetectionCounts::recall() const {
    return ratio(true_positives, objects);
}

void AveragePrecision::add(const EvaluatedSample& sample) {
    const std::optional<std::vector<Detection>> found =
        find_objects(setup_.network, sample.outputs, setup_.samples.image_shape(sample.index),
                     least_scored_probability, static_cast<float>(setup_.rules.overlap));
    if (!found) {
        fail("{}: {}", setup_.samples.file_of(sample.index), outputs_not_finite);
    }
    match(*found, setup_.samples.targets.boxes_of(sample.index));
}

/// The first detection to claim a label is right. Later ones are wrong, and get no second choice.
void AveragePrecision::match(const std::vector<Detection>& detections,
                             const std::vector<LabelledBox>& labels) {
    for (const LabelledBox& label : labels) {
        if (!label.difficult) {
            objects_.push_back(label.number);
        }
    }
    const double least_iou = setup_.rules.iou;
    std::vector<bool> claimed(labels.size());
    for (const Detection& detection : detections) {
        const Match best = best_match(detection, labels, false, least_iou);
        if (best.label < 0 && best_match(detection, labels, true, least_iou).label >= 0) {
            continue;
        }
        const bool right = best.label >= 0 && !claimed[best.label];
        if (right) {
            claimed[best.label] = true;
        }
        detections_.push_back({detection.number, detection.probability, right ? best.iou : 0});
    }
}

void AveragePrecision::gather(Communicator& ranks) {
    ranks.all_gather(detections_);
    ranks.all_gather(objects_);
}

std::vector<double> AveragePrecision::values() const {
    const double mean = score().overall.average_precision;
    return {setup_.rules.iou == 0.5 ? mean : NAN, mean};
}

DetectorScore AveragePrecision::score() const {
    const Index classes = setup_.network.classes();
    DetectorScore score{std::vector<DetectionCounts>(classes), {}};
    for (const Index number : objects_) {
        ++score.classes[number].objects;
        ++score.overall.objects;
    }
    std::vector<MatchedDetection> ranked = detections_;
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](const auto& a, const auto& b) { return a.probability > b.probability; });
    std::vector<std::vector<bool>> is_right(classes);
    for (const auto& [number, probability, iou] : ranked) {
        is_right[number].push_back(iou > 0);
        for (DetectionCounts* counts : {&score.classes[number], &score.overall}) {
            ++counts->detections;
            if (probability > setup_.rules.threshold) {
                ++(iou > 0 ? counts->true_positives : counts->false_positives);
                counts->total_iou += iou;
            }
        }
    }
    for (Index number = 0; number < classes; ++number) {
        DetectionCounts& one = score.classes[number];
        one.average_precision =
            area_under_curve(is_right[number], one.objects, setup_.rules.points);
        score.overall.average_precision += one.average_precision / static_cast<double>(classes);
    }
    return score;
}

std::unique_ptr<Metric> make_average_precision_metric(const MetricSetup& setup) {
    return setup.network.is_detector() ? std::make_unique<AveragePrecision>(setup) : nullptr;
}

}  // namespace dusknet
