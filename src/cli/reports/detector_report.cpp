#include "cli/reports/detector_report.h"

#include <fmt/format.h>

#include "base/text.h"

namespace dusknet::cli {
namespace {

void add_counts(Json& object, const DetectionCounts& counts) {
    object.set("objects", counts.objects);
    object.set("true_positives", counts.true_positives);
    object.set("false_positives", counts.false_positives);
}

}  // namespace

void DetectorReport::print() const {
    constexpr std::string_view columns = "{:>5}{:>9}{:>9}{:>7}{:>7}  {}\n";
    fmt::print(columns, "class", "AP", "objects", "TP", "FP", "name");
    Index absent = 0;
    for (Index number = 0; const DetectionCounts& one : score.classes) {
        fmt::print(columns, number, fmt::format("{:.2f}%", 100 * one.average_precision),
                   one.objects, one.true_positives, one.false_positives, names.of(number));
        absent += one.objects == 0 ? 1 : 0;
        ++number;
    }
    const DetectionCounts& all = score.overall;
    fmt::print(
        "\n{}: mAP {:.2f}% at IoU {}; above probability {}, precision {:.2f}% and recall {:.2f}%\n",
        count_of(images, "image"), 100 * all.average_precision, rules.iou, rules.threshold,
        100 * all.precision(), 100 * all.recall());
    if (absent > 0) {
        fmt::print("As in Darknet, the mean counts 0 for the {} with no objects.\n",
                   count_of(absent, "class"));
    }
}

void DetectorReport::add_to(Json& object) const {
    Json classes = Json::array();
    for (Index number = 0; const DetectionCounts& one : score.classes) {
        Json entry = Json::object(
            {{"class", number}, {"name", names.of(number)}, {"ap", one.average_precision}});
        add_counts(entry, one);
        classes.push_back(entry);
        ++number;
    }
    object.set("iou", rules.iou);
    add_counts(object, score.overall);
    object.set("classes", classes);
}

}  // namespace dusknet::cli
