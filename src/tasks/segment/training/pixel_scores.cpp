#include "tasks/segment/training/pixel_scores.h"

#include <fmt/format.h>

#include "base/output_files.h"
#include "tasks/segment/score_grid.h"
#include "tasks/segment/training/mask_labels.h"

namespace dusknet {
namespace {

using ClassTotals = ConfusionMatrix::ClassTotals;

double iou_of(const ClassTotals& one) {
    return static_cast<double>(one.correct) /
           static_cast<double>(one.samples + one.predicted - one.correct);
}

double dice_of(const ClassTotals& one) {
    return static_cast<double>(2 * one.correct) / static_cast<double>(one.samples + one.predicted);
}

}  // namespace

PixelScores::PixelScores(const MetricSetup& setup)
    : spec_(setup.network.data),
      samples_(setup.samples),
      counts_(spec_.targets.classes * spec_.targets.classes) {}

std::vector<MetricName> PixelScores::names() const {
    return {{"miou", "mIoU", true, BestWeights::maximize_it},
            {"dice", "Dice", true},
            {accuracy_name.key, accuracy_name.label, true}};
}

void PixelScores::add(const EvaluatedSample& sample) {
    constexpr Index most_kept = 6;
    const Mask& truth = mask_of(samples_, sample.index);
    Mask found = ScoreGrid(spec_, sample.outputs.back(), truth.shape()).likeliest_classes();
    double counted = 0;
    double wrong = 0;
    compare_masks(truth, found, [&](Index /*y*/, Range columns, Index is, Index seems) {
        const auto pixels = static_cast<double>(columns.size());
        counts_[is * spec_.targets.classes + seems] += pixels;
        counted += pixels;
        wrong += is != seems ? pixels : 0;
    });
    if (wrong > 0) {
        worst_.push_back(
            {scored_.emplace_back(ScoredMask{sample.index, wrong / counted}), std::move(found)});
        std::ranges::stable_sort(worst_, std::greater(), &ScoredMask::wrong);
        worst_.resize(std::min(std::ssize(worst_), most_kept));
    }
}

ConfusionMatrix PixelScores::confusion() const {
    const Index classes = spec_.targets.classes;
    ConfusionMatrix matrix(classes);
    for (Index i = 0; i < std::ssize(counts_); ++i) {
        if (counts_[i] > 0) {
            matrix.add(i / classes, i % classes, std::llround(counts_[i]));
        }
    }
    return matrix;
}

std::vector<double> PixelScores::values() const {
    std::vector<ClassTotals> present = confusion().classes;
    std::erase_if(present, [](const ClassTotals& one) { return one.samples == 0; });
    const auto count = static_cast<double>(present.size());
    return {sum_of(present, iou_of) / count, sum_of(present, dice_of) / count,
            static_cast<double>(sum_of(present, &ClassTotals::correct)) /
                static_cast<double>(sum_of(present, &ClassTotals::samples))};
}

std::vector<PixelScores::ScoredMask> PixelScores::worst_to_list(const Report& report) const {
    std::vector<ScoredMask> worst = scored_;
    std::ranges::stable_sort(worst, std::greater(), &ScoredMask::wrong);
    worst.resize(std::min(std::ssize(worst), report.options.mistakes_to_list()));
    return worst;
}

std::string PixelScores::text(const Report& report) const {
    constexpr std::string_view columns = "{:>5}{:>13}{:>9}{:>9}{:>11}{:>9}  {}\n";
    std::string text = Metric::text(report) + '\n';
    text += fmt::format(columns, "class", "pixels", "IoU", "Dice", "precision", "recall", "name");
    const ConfusionMatrix matrix = confusion();
    for (Index i = 0; const ClassTotals& one : matrix.classes) {
        if (one.samples > 0 || one.predicted > 0) {
            text += fmt::format(columns, i, one.samples, percent_or_dash(iou_of(one)),
                                percent_or_dash(dice_of(one)), percent_or_dash(one.precision()),
                                percent_or_dash(one.recall()), report.data.names.of(i));
        }
        ++i;
    }
    const std::vector<ScoredMask> worst = worst_to_list(report);
    text += worst.empty() ? "" : "\nThe images with the most wrong pixels:\n";
    for (const auto& [sample, wrong] : worst) {
        text += fmt::format("{:>9}  {}\n", percent_or_dash(wrong), samples_.name_of(sample));
    }
    return text;
}

Json PixelScores::json(const Report& report) const {
    const ConfusionMatrix matrix = confusion();
    Json classes = Json::array();
    for (Index i = 0; const ClassTotals& one : matrix.classes) {
        classes.push_back(Json::object({{"class", i},
                                        {"name", report.data.names.of(i)},
                                        {"pixels", one.samples},
                                        {"iou", iou_of(one)},
                                        {"dice", dice_of(one)},
                                        {"precision", one.precision()},
                                        {"recall", one.recall()}}));
        ++i;
    }
    Json object = Metric::json(report);
    object.set("classes", classes);
    object.set("confusion", matrix.as_json());
    object.set("mistakes", transformed(worst_to_list(report), [&](const ScoredMask& one) {
                   return Json::object({{"sample", one.sample},
                                        {"image", samples_.file_of(one.sample)},
                                        {"wrong", one.wrong}});
               }));
    return object;
}

void PixelScores::save_pictures(const Report& report) const {
    const ReportOptions& options = report.options;
    if (!options.confusion.empty()) {
        const std::string title = fmt::format("{}: {}", options.title, report.metrics.describe());
        write_file(options.confusion, confusion().as_svg(report.data.names, title));
    }
    if (!options.worst.empty()) {
        save_worst_masks(worst_, samples_, report.data.names, spec_.targets.classes, options.worst);
    }
}

}  // namespace dusknet
