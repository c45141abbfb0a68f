#include "tasks/segment/training/pixel_scores.h"

#include <fmt/format.h>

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
    std::map<std::pair<Index, Index>, double> own;
    compare_masks(truth, found, [&](Index /*y*/, Range columns, Index is, Index seems) {
        own[{is, seems}] += static_cast<double>(columns.size());
    });
    double counted = 0;
    double wrong = 0;
    for (const auto& [classes, pixels] : own) {
        counts_[classes.first * spec_.targets.classes + classes.second] += pixels;
        counted += pixels;
        wrong += classes.first != classes.second ? pixels : 0;
    }
    doubt_mask(sample.index, own);
    if (wrong > 0) {
        worst_.push_back(
            {scored_.emplace_back(ScoredMask{sample.index, wrong / counted}), std::move(found)});
        std::ranges::stable_sort(worst_, std::greater(), &ScoredMask::wrong);
        worst_.resize(std::min<Index>(std::ssize(worst_), most_kept));
    }
}

/// A small patch is more often the model's mistake, so it weighs less.
void PixelScores::doubt_mask(Index sample,
                             const std::map<std::pair<Index, Index>, double>& pixels) {
    constexpr double small_share = 0.01;
    const double counted = sum_of(pixels, [](const auto& cell) { return cell.second; });
    std::map<Index, double> found;
    for (const auto& [classes, count] : pixels) {
        found[classes.second] += count;
    }
    for (const auto& [classes, count] : pixels) {
        const double share = count / counted;
        const double weight = count / found[classes.second] * share / (share + small_share);
        if (classes.first != classes.second && weight > 0.4) {
            suspects_.push_back({sample, weight, classes.first, classes.second, share});
        }
    }
}

ConfusionMatrix PixelScores::matrix() const {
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
    std::vector<ClassTotals> present = matrix().classes;
    std::erase_if(present, [](const ClassTotals& one) { return one.samples == 0; });
    const auto count = static_cast<double>(present.size());
    return {sum_of(present, iou_of) / count, sum_of(present, dice_of) / count,
            static_cast<double>(sum_of(present, &ClassTotals::correct)) /
                static_cast<double>(sum_of(present, &ClassTotals::samples))};
}

std::optional<ConfusionMatrix> PixelScores::confusion() const {
    return matrix();
}

Findings PixelScores::mistakes(const ClassNames& names, Index most) const {
    return transformed(weightiest(scored_, most, &ScoredMask::wrong), [&](const ScoredMask& one) {
        Finding finding{one.sample, one.wrong,
                        percent_or_dash(one.wrong) + " of the pixels are wrong",
                        Json::object({{"wrong", one.wrong}})};
        if (const auto kept = std::ranges::find(worst_, one.sample, &WorstMask::sample);
            kept != worst_.end()) {
            finding.illustrate = [this, kept, &names](const Canvas& photo) {
                const Index classes = spec_.targets.classes;
                return Canvas::side_by_side(
                    with_mask(photo, mask_of(samples_, kept->sample), names, classes),
                    with_mask(photo, kept->found, names, classes));
            };
        }
        return finding;
    });
}

std::string PixelScores::key_to_mistakes() const {
    return "The true classes are on the left, and the found ones on the right.";
}

Findings PixelScores::suspects(const ClassNames& names, Index most) const {
    return transformed(weightiest(suspects_, most, &Suspect::weight), [&](const Suspect& one) {
        return Finding{one.sample, one.weight,
                       fmt::format("{} may be {}, in {:.0f}% of the pixels", names.of(one.labelled),
                                   names.of(one.found), 100 * one.share),
                       Json::object({{"kind", "wrong_class"},
                                     {"class", one.labelled},
                                     {"predicted", one.found},
                                     {"share", one.share}}),
                       [&truth = mask_of(samples_, one.sample), &names,
                        classes = spec_.targets.classes](const Canvas& photo) {
                           return with_mask(photo, truth, names, classes);
                       }};
    });
}

std::string PixelScores::text(const Report& report) const {
    constexpr std::string_view columns = "{:>5}{:>13}{:>9}{:>9}{:>11}{:>9}  {}\n";
    std::string text = Metric::text(report) + '\n';
    text += fmt::format(columns, "class", "pixels", "IoU", "Dice", "precision", "recall", "name");
    const ConfusionMatrix all = matrix();
    for (Index i = 0; const ClassTotals& one : all.classes) {
        if (one.samples > 0 || one.predicted > 0) {
            text += fmt::format(columns, i, one.samples, percent_or_dash(iou_of(one)),
                                percent_or_dash(dice_of(one)), percent_or_dash(one.precision()),
                                percent_or_dash(one.recall()), report.data.names.of(i));
        }
        ++i;
    }
    return text;
}

Json PixelScores::json(const Report& report) const {
    const ConfusionMatrix all = matrix();
    Json classes = Json::array();
    for (Index i = 0; const ClassTotals& one : all.classes) {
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
    return object;
}

void PixelScores::save_pictures(const Report& report) const {
    const ReportOptions& options = report.options;
    if (!options.worst.empty()) {
        save_worst_masks(worst_, samples_, report.data.names, spec_.targets.classes, options.worst);
    }
}

}  // namespace dusknet
