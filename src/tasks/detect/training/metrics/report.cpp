// What `valid` says of a detector.

#include <fmt/format.h>

#include "base/output_files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "tasks/detect/training/metrics/average_precision.h"
#include "tasks/detect/training/metrics/worst_images.h"

namespace dusknet {
namespace {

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

}  // namespace

std::string AveragePrecision::scores_as_text(const Report& report) const {
    const DetectorScore scored = score();
    constexpr std::string_view columns = "{:>5}{:>9}{:>9}{:>9}{:>7}{:>7}  {}\n";
    std::string text =
        fmt::format(columns, "class", "AP", "AP50-95", "objects", "TP", "FP", "name");
    Index absent = 0;
    for (Index number = 0; const DetectionCounts& one : scored.classes) {
        text += fmt::format(columns, number, percent_or_dash(one.average_precision),
                            percent_or_dash(one.average_precision_50_95), one.objects,
                            one.true_positives, one.false_positives, report.data.names.of(number));
        absent += one.objects == 0 ? 1 : 0;
        ++number;
    }
    const DetectionCounts& all = scored.overall;
    text +=
        fmt::format("\n{}: mAP {} at IoU {}; above probability {}, precision {} and recall {}\n",
                    count_of(report.metrics.samples, "image"),
                    percent_or_dash(all.average_precision), rules().iou, rules().threshold,
                    percent_or_dash(all.precision()), percent_or_dash(all.recall()));
    if (absent > 0) {
        text +=
            fmt::format("The means leave out the {} with no objects.\n", count_of(absent, "class"));
    }
    text += fmt::format("COCO's mAP50-95 is {}.\n", percent_or_dash(all.average_precision_50_95));
    if (const std::optional<BestThreshold> best = best_threshold()) {
        text += fmt::format("The best F1 is {}, at {} {}, with precision {} and recall {}.\n",
                            percent_or_dash(best->f1), spell_option("thresh"), best->threshold,
                            percent_or_dash(best->precision), percent_or_dash(best->recall));
    }
    return text;
}

std::string AveragePrecision::text(const Report& report) const {
    std::string text = scores_as_text(report);
    for (const auto& [name, value] : report.metrics.entries) {
        if (!name.is_fraction) {
            text += fmt::format("{} {}\n", name.label, describe_value(name, value));
        }
    }
    if (report.options.curves.empty() && report.options.worst.empty()) {
        text += fmt::format(
            "\nFor pictures of the precision-recall curves and the worst images, add: {} {}\n",
            spell_option("curves", "curves.svg"), spell_option("worst", "worst.jpg"));
    }
    return text;
}

Json AveragePrecision::json(const Report& report) const {
    Json object = Json::object({{"images", report.metrics.samples}});
    for (const auto& [name, value] : report.metrics.entries) {
        object.set(name.key, value);
    }
    const DetectorScore scored = score();
    const std::optional<BestThreshold> best = best_threshold();
    Json classes = Json::array();
    for (Index number = 0; const DetectionCounts& one : scored.classes) {
        Json entry = Json::object({{"class", number},
                                   {"name", report.data.names.of(number)},
                                   {"ap", one.average_precision}});
        add_counts(entry, one);
        entry.set("ap50_95", one.average_precision_50_95);
        classes.push_back(entry);
        ++number;
    }
    if (rules().is_chosen) {  // scripts that choose a rule expect its mean as `map`
        object.set(map_name.key, scored.overall.average_precision);
    }
    object.set("iou", rules().iou);
    add_counts(object, scored.overall);
    object.set("map50_95", scored.overall.average_precision_50_95);
    object.set("best_f1", best ? json_of(*best) : Json());
    object.set("classes", classes);
    return object;
}

std::optional<ConfusionMatrix> AveragePrecision::confusion() const {
    return audit_.confusion();
}

Findings AveragePrecision::mistakes(const ClassNames& names, Index most) const {
    return worst_.mistakes(samples(), names, most);
}

std::string AveragePrecision::key_to_mistakes() const {
    return fmt::format(
        "True boxes are dashed: white if found, and yellow if missed. Detections above {:g} are "
        "solid: blue if right, and red if false.",
        rules().threshold);
}

Findings AveragePrecision::suspects(const ClassNames& names, Index most) const {
    return audit_.suspects(names, most, samples());
}

std::string AveragePrecision::chart(const Report& report) const {
    const DetectionCounts all = score().overall;
    const std::string title = fmt::format("{}: mAP{:g} {}, mAP50-95 {}", report.options.title,
                                          100 * rules().iou, percent_or_dash(all.average_precision),
                                          percent_or_dash(all.average_precision_50_95));
    return curves_as_svg(*this, report.data.names, title);
}

void AveragePrecision::save_pictures(const Report& report) const {
    const ReportOptions& options = report.options;
    if (!options.curves.empty()) {
        write_file(options.curves, chart(report));
    }
    if (!options.worst.empty()) {
        save_worst_picture(worst_, *report.data.valid, report.data.names, options.worst);
    }
}

}  // namespace dusknet
