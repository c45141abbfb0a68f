// A validation's results as JSON. docs/commands.md lists the fields.

#include "jobs/validation.h"
#include "metrics/average_precision.h"
#include "metrics/confusion.h"

namespace dusknet {
namespace {

constexpr Index most_columns_in_json = 2000;

Json rows_of(const ConfusionMatrix& confusion) {
    Json rows = Json::array();
    for (Index truth = 0; truth < std::ssize(confusion.classes); ++truth) {
        Json row = Json::array();
        for (Index predicted = 0; predicted < std::ssize(confusion.classes); ++predicted) {
            row.push_back(confusion.count(truth, predicted));
        }
        rows.push_back(row);
    }
    return rows;
}

void add_classes(Json& object, const Accuracy& accuracy, const DataSet& data, Index most_mistakes) {
    const ConfusionMatrix confusion{accuracy};
    Json classes = Json::array();
    for (Index i = 0; const ConfusionMatrix::ClassTotals& totals : confusion.classes) {
        classes.push_back(Json::object({{"class", i},
                                        {"name", data.names.of(i)},
                                        {"samples", totals.samples},
                                        {"precision", totals.precision()},
                                        {"recall", totals.recall()}}));
        ++i;
    }
    Json mistakes = Json::array();
    for (const Accuracy::Answer& mistake : accuracy.worst_mistakes(most_mistakes)) {
        const std::string file = data.valid->file_of(mistake.sample);
        mistakes.push_back(Json::object({{"sample", mistake.sample},
                                         {"image", file.empty() ? Json() : file},
                                         {"class", mistake.truth},
                                         {"predicted", mistake.predicted},
                                         {"probability", mistake.probability}}));
    }
    object.set("top5", accuracy.top(5));
    object.set("classes", classes);
    object.set("confusion",
               accuracy.classes() <= most_columns_in_json ? rows_of(confusion) : Json());
    object.set("mistakes", mistakes);
}

void add_counts(Json& object, const DetectionCounts& counts) {
    object.set("objects", counts.objects);
    object.set("true_positives", counts.true_positives);
    object.set("false_positives", counts.false_positives);
}

Json json_of(const BestThreshold& best) {
    return Json::object({{"threshold", best.threshold},
                         {"f1", best.f1},
                         {"precision", best.precision},
                         {"recall", best.recall}});
}

void add_detections(Json& object, const AveragePrecision& precision, const ClassNames& names,
                    const ChosenRules& chosen) {
    const DetectorScore score = precision.score();
    const std::optional<BestThreshold> best = precision.best_threshold();
    Json classes = Json::array();
    for (Index number = 0; const DetectionCounts& one : score.classes) {
        Json entry = Json::object(
            {{"class", number}, {"name", names.of(number)}, {"ap", one.average_precision}});
        add_counts(entry, one);
        entry.set("ap50_95", one.average_precision_50_95);
        classes.push_back(entry);
        ++number;
    }
    if (chosen.changes_darknets_rule()) {  // scripts that choose a rule expect its mean as `map`
        object.set(map_name.key, score.overall.average_precision);
    }
    object.set("iou", chosen.rules().iou);
    add_counts(object, score.overall);
    object.set("map50_95", score.overall.average_precision_50_95);
    object.set("best_f1", best ? json_of(*best) : Json());
    object.set("classes", classes);
}

}  // namespace

Json Validation::as_json(Index most_mistakes) const {
    const auto* precision = evaluator.find<AveragePrecision>();
    Json object = Json::object({{"images", metrics.samples}});
    if (precision == nullptr) {  // scripts may count on these two, even where top1 is null
        object.set(loss_name.key, metrics[loss_name]);
        object.set(accuracy_name.key, metrics[accuracy_name]);
    }
    for (const auto& [name, value] : metrics.entries) {
        object.set(name.key, value);
    }
    if (const auto* accuracy = evaluator.find<Accuracy>()) {
        add_classes(object, *accuracy, data, most_mistakes);
    }
    if (precision != nullptr) {
        add_detections(object, *precision, data.names, chosen);
    }
    return object;
}

}  // namespace dusknet
