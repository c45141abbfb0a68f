#include "tasks/detect/training/metrics/average_precision.h"

#include <numeric>

#include "base/fail.h"
#include "base/lists.h"
#include "tasks/detect/training/box_labels.h"
#include "tasks/task.h"

namespace dusknet {
namespace {

/// Detections of this probability or less are left out of the measurement.
constexpr float least_scored_probability = 0.005F;

/// An untrained head passes that probability with every box and class. These limits keep it quick
/// to score, and are far above what a trained one finds among so many labels.
DetectionLimits scoring_limits(Index labels, Index figures_in_class) {
    const Index detections = 1000 + 10 * labels;
    return {.candidates = 5 * detections,
            .detections = detections,
            .figures_in_class = figures_in_class};
}

double ratio(Index part, Index whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// Over the classes for which it is not NaN.
double mean_of(const std::vector<DetectionCounts>& classes, double DetectionCounts::*average) {
    double sum = 0;
    double count = 0;
    for (const DetectionCounts& one : classes) {
        if (!std::isnan(one.*average)) {
            sum += one.*average;
            ++count;
        }
    }
    return count > 0 ? sum / count : NAN;
}

/// A number with few decimals that `kept` is above and `dropped` is not.
double threshold_between(float dropped, float kept) {
    const double middle = (static_cast<double>(dropped) + kept) / 2;
    for (int decimals = 2; decimals <= 7; ++decimals) {
        const double unit = std::pow(10, decimals);
        const double rounded = std::round(middle * unit) / unit;
        if (rounded >= dropped && static_cast<float>(rounded) < kept) {
            return rounded;
        }
    }
    return dropped;
}

}  // namespace

double DetectionCounts::precision() const {
    return ratio(true_positives, true_positives + false_positives);
}

double DetectionCounts::recall() const {
    return ratio(true_positives, objects);
}

DetectorScore DetectorScore::with_absent_classes_as_zero() const {
    DetectorScore score = *this;
    for (DetectionCounts& one : score.classes) {
        one.average_precision = one.objects > 0 ? one.average_precision : 0;
    }
    score.overall.average_precision = mean_of(score.classes, &DetectionCounts::average_precision);
    return score;
}

AveragePrecision::AveragePrecision(const MetricSetup& setup)
    : setup_(setup),
      detections_(setup.network.classes()),
      objects_(setup.network.classes()),
      worst_(setup.rules.threshold),
      audit_(setup.network.classes(), setup.rules.threshold) {}

void AveragePrecision::add(const EvaluatedSample& sample) {
    match(find(sample), boxes_of(setup_.samples, sample.index), sample.index);
}

std::vector<Detection> AveragePrecision::find(const EvaluatedSample& sample,
                                              Index figures_in_class) const {
    const std::vector<LabelledBox>& labels = boxes_of(setup_.samples, sample.index);
    const std::optional<std::vector<Detection>> found =
        find_objects(setup_.network, sample.outputs, setup_.samples.image_shape(sample.index),
                     least_scored_probability, static_cast<float>(rules().overlap),
                     scoring_limits(std::ssize(labels), figures_in_class));
    if (!found && !rules().allows_overflow) {
        fail("{}: {}", setup_.samples.file_of(sample.index), outputs_not_finite);
    }
    return found.value_or(std::vector<Detection>{});
}

void AveragePrecision::match(const std::vector<Detection>& detections,
                             const std::vector<LabelledBox>& labels, Index sample,
                             const CocoRule& rule) {
    for (const LabelledBox& label : labels) {
        objects_[label.number] += counts_as_object(label) ? 1 : 0;
    }
    const std::vector<CocoMatches> by_coco = match_as_coco(detections, labels, rule);
    const std::vector<BoxMatch> matches =
        rules().coco ? transformed(by_coco, [](const CocoMatches& levels) { return levels[0]; })
                     : match_as_darknet(detections, labels, rules().iou);
    for (size_t i = 0; i < detections.size(); ++i) {
        ScoredDetection scored{
            detections[i].probability, static_cast<float>(matches[i].iou), matches[i].verdict, {}};
        for (size_t level = 0; level < coco_ious; ++level) {
            scored.coco_verdicts[level] = by_coco[i][level].verdict;
        }
        detections_[detections[i].number].push_back(scored);
    }
    worst_.add(sample, detections, matches, labels);
    if (!rule.overlap) {
        audit_.add(sample, detections, labels);
    }
}

void AveragePrecision::gather(Communicator& ranks) {
    if (ranks.size == 1) {
        return;  // which spares copying the detections
    }
    for (std::vector<ScoredDetection>& of_class : detections_) {
        ranks.all_gather(of_class);
    }
    ranks.sum(objects_);
}

std::vector<double> AveragePrecision::values() const {
    const DetectionCounts overall = score().overall;
    return {rules().iou == 0.5 ? overall.average_precision : NAN, overall.average_precision_50_95};
}

DetectorScore AveragePrecision::score() const {
    DetectorScore score;
    DetectionCounts& all = score.overall;
    for (Index number = 0; number < std::ssize(detections_); ++number) {
        const DetectionCounts& one = score.classes.emplace_back(score_class(number));
        all.objects += one.objects;
        all.detections += one.detections;
        all.true_positives += one.true_positives;
        all.false_positives += one.false_positives;
        all.total_iou += one.total_iou;
    }
    all.average_precision = mean_of(score.classes, &DetectionCounts::average_precision);
    all.average_precision_50_95 = mean_of(score.classes, &DetectionCounts::average_precision_50_95);
    return score;
}

DetectionCounts AveragePrecision::score_class(Index number) const {
    const Ranking ranking = ranked(detections_[number]);
    DetectionCounts counts{.objects = std::llround(objects_[number])};
    for (const ScoredDetection& detection : ranking) {
        if (detection.verdict == Verdict::ignored) {
            continue;
        }
        ++counts.detections;
        if (detection.probability > rules().threshold) {
            ++(detection.verdict == Verdict::true_positive ? counts.true_positives
                                                           : counts.false_positives);
            counts.total_iou += detection.iou;
        }
    }
    const PrecisionCurve by_rules = curve(ranking, counts.objects);
    counts.average_precision =
        rules().coco ? by_rules.coco_average() : by_rules.darknet_average(rules().points);

    double sum = 0;
    for (size_t level = 0; level < coco_ious; ++level) {
        const auto verdict = [&](const ScoredDetection& one) {
            return one.coco_verdicts[level];
        };
        sum += PrecisionCurve(transformed(ranking, verdict), counts.objects).coco_average();
    }
    counts.average_precision_50_95 = sum / coco_ious;
    return counts;
}

PrecisionCurve AveragePrecision::curve_of(Index number) const {
    return curve(ranked(detections_[number]), std::llround(objects_[number]));
}

PrecisionCurve AveragePrecision::overall_curve() const {
    return curve(overall_ranking(), all_objects());
}

std::optional<BestThreshold> AveragePrecision::best_threshold() const {
    const Ranking ranking = overall_ranking();
    const Index objects = all_objects();
    std::optional<BestThreshold> best;
    Index found = 0;
    for (Index kept = 1; kept <= std::ssize(ranking); ++kept) {
        const ScoredDetection& last = ranking[kept - 1];
        found += last.verdict == Verdict::true_positive ? 1 : 0;
        const float next =
            kept < std::ssize(ranking) ? ranking[kept].probability : least_scored_probability;
        const double f1 = ratio(2 * found, kept + objects);
        // No threshold can part equal probabilities.
        if (next < last.probability && f1 > (best ? best->f1 : 0)) {
            best = {threshold_between(next, last.probability), f1, ratio(found, kept),
                    ratio(found, objects)};
        }
    }
    return best;
}

/// From the likeliest down. Those that tie stay in the order of their images.
AveragePrecision::Ranking AveragePrecision::ranked(Ranking detections) {
    std::ranges::stable_sort(detections, std::greater(), &ScoredDetection::probability);
    return detections;
}

PrecisionCurve AveragePrecision::curve(const Ranking& ranking, Index objects) {
    return {transformed(ranking, &ScoredDetection::verdict), objects};
}

/// Without the ignored detections.
AveragePrecision::Ranking AveragePrecision::overall_ranking() const {
    Ranking all;
    for (const std::vector<ScoredDetection>& of_class : detections_) {
        std::copy_if(of_class.begin(), of_class.end(), std::back_inserter(all),
                     [](const ScoredDetection& one) { return one.verdict != Verdict::ignored; });
    }
    return ranked(std::move(all));
}

Index AveragePrecision::all_objects() const {
    return std::llround(std::accumulate(objects_.begin(), objects_.end(), 0.0));
}

}  // namespace dusknet
