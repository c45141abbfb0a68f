#include "tasks/detect/training/metrics/figure_scores.h"

#include <fmt/format.h>

#include "tasks/detect/training/box_labels.h"

namespace dusknet {

static MetricSetup by_cocos_rule(MetricSetup setup) {
    setup.rules.coco = true;
    setup.rules.iou = DetectionRules{}.iou;
    return setup;
}

FigureScores::FigureScores(const MetricSetup& setup, const FigureScoring& scoring)
    : AveragePrecision(setup), scoring_(scoring), figures_(by_cocos_rule(setup)) {
    scoring_.map50.is_fraction = scoring_.map.is_fraction = true;
    scoring_.map.best = BestWeights::maximize_it;
}

std::vector<MetricName> FigureScores::names() const {
    return {scoring_.map50,
            scoring_.map,
            {map50_name.key, "box mAP50", true},
            {map_name.key, "box mAP50-95", true}};
}

void FigureScores::add(const EvaluatedSample& sample) {
    const BoxLabels& labels = labels_of(samples());
    const std::vector<Detection> found = find(sample, scoring_.most_of_class);
    std::vector<LabelledBox> objects = labels.of(sample.index);
    match(found, objects, sample.index);

    const std::vector<SharedFigure>& truths = labels.figures_of(sample.index);
    for (size_t i = 0; i < objects.size(); ++i) {
        objects[i].difficult = objects[i].difficult || labels.coder().is_blank(*truths[i]);
    }
    const auto overlap = [&](const Detection& detection, Index label) {
        return detection.figure->overlap(*truths[label], objects[label].is_crowd);
    };
    figures_.match(found, objects, sample.index, {overlap, scoring_.most_of_class});
}

void FigureScores::gather(Communicator& ranks) {
    AveragePrecision::gather(ranks);
    figures_.gather(ranks);
}

std::vector<double> FigureScores::values() const {
    std::vector<double> all = figures_.values();
    std::ranges::copy(AveragePrecision::values(), std::back_inserter(all));
    return all;
}

std::string FigureScores::text(const Report& report) const {
    return fmt::format("By their {}:\n{}\nBy their upright boxes:\n{}", scoring_.noun,
                       figures_.scores_as_text(report), AveragePrecision::text(report));
}

Json FigureScores::json(const Report& report) const {
    Json object = AveragePrecision::json(report);
    std::vector<Json> classes = object.field("classes").items();
    const DetectorScore scored = figures_.score();
    for (size_t i = 0; i < classes.size(); ++i) {
        classes[i].set(scoring_.map50.key, scored.classes[i].average_precision);
        classes[i].set(scoring_.map.key, scored.classes[i].average_precision_50_95);
    }
    object.set("classes", classes);
    return object;
}

}  // namespace dusknet
