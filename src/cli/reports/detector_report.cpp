#include "cli/reports/detector_report.h"

#include <fmt/format.h>

#include "base/text.h"

namespace dusknet::cli {
namespace {

/// A dash for NaN.
std::string percent_or_dash(double fraction) {
    return std::isnan(fraction) ? "-" : fmt::format("{:.2f}%", 100 * fraction);
}

}  // namespace

std::string DetectorReport::headline() const {
    return fmt::format("mAP{:g} {}, mAP50-95 {}", 100 * rules.iou,
                       percent_or_dash(score.overall.average_precision),
                       percent_or_dash(score.overall.average_precision_50_95));
}

void DetectorReport::print() const {
    constexpr std::string_view columns = "{:>5}{:>9}{:>9}{:>9}{:>7}{:>7}  {}\n";
    fmt::print(columns, "class", "AP", "AP50-95", "objects", "TP", "FP", "name");
    Index absent = 0;
    for (Index number = 0; const DetectionCounts& one : score.classes) {
        fmt::print(columns, number, percent_or_dash(one.average_precision),
                   percent_or_dash(one.average_precision_50_95), one.objects, one.true_positives,
                   one.false_positives, names.of(number));
        absent += one.objects == 0 ? 1 : 0;
        ++number;
    }
    const DetectionCounts& all = score.overall;
    fmt::print("\n{}: mAP {} at IoU {}; above probability {}, precision {} and recall {}\n",
               count_of(images, "image"), percent_or_dash(all.average_precision), rules.iou,
               rules.threshold, percent_or_dash(all.precision()), percent_or_dash(all.recall()));
    if (absent > 0) {
        fmt::print("The means leave out the {} with no objects.\n", count_of(absent, "class"));
    }
    fmt::print("COCO's mAP50-95 is {}.\n", percent_or_dash(all.average_precision_50_95));
    if (best) {
        fmt::print("The best F1 is {}, at --thresh {}, with precision {} and recall {}.\n",
                   percent_or_dash(best->f1), best->threshold, percent_or_dash(best->precision),
                   percent_or_dash(best->recall));
    }
}

}  // namespace dusknet::cli
