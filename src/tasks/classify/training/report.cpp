// What `valid` says of a classifier beyond its loss and accuracy.

#include <fmt/format.h>

#include "base/lists.h"
#include "base/output_files.h"
#include "base/spelling.h"
#include "tasks/classify/training/accuracy.h"
#include "tasks/training/confusion.h"

namespace dusknet {
namespace {

constexpr Index most_columns_on_a_terminal = 20;

constexpr Index most_columns_in_json = 2000;

ConfusionMatrix confusion_of(const Accuracy& accuracy) {
    ConfusionMatrix confusion(accuracy.classes());
    for (const Accuracy::Answer& answer : accuracy.answers()) {
        confusion.add(answer.truth, answer.predicted);
    }
    return confusion;
}

void add_matrix(const ConfusionMatrix& confusion, const ClassNames& names, std::string& text) {
    const Index classes = std::ssize(confusion.classes);
    size_t width = 4;
    for (const auto& [pair, count] : confusion.cells) {
        width = std::max(width, std::to_string(count).size() + 1);
    }
    text += fmt::format(
        "\nConfusion, with a row for each true class and a column for each predicted one:\n     ");
    for (Index predicted = 0; predicted < classes; ++predicted) {
        text += fmt::format("{:>{}}", predicted, width);
    }
    text += '\n';
    for (Index truth = 0; truth < classes; ++truth) {
        text += fmt::format("{:>5}", truth);
        for (Index predicted = 0; predicted < classes; ++predicted) {
            const Index count = confusion.count(truth, predicted);
            text += fmt::format("{:>{}}", count > 0 ? std::to_string(count) : ".", width);
        }
        text += fmt::format("  {}\n", names.of(truth));
    }
}

void add_most_confused(const ConfusionMatrix& confusion, const ClassNames& names,
                       std::string& text) {
    std::vector<std::pair<std::pair<Index, Index>, Index>> cells(confusion.cells.begin(),
                                                                 confusion.cells.end());
    std::erase_if(cells, [](const auto& cell) { return cell.first.first == cell.first.second; });
    std::ranges::stable_sort(cells, std::greater(), [](const auto& cell) { return cell.second; });
    cells.resize(std::min(std::ssize(cells), most_columns_on_a_terminal));
    text += cells.empty() ? "" : "\nConfused most often:\n";
    for (const auto& [pair, count] : cells) {
        text += fmt::format("{:>7}  {} taken for {}\n", count, names.of(pair.first),
                            names.of(pair.second));
    }
}

}  // namespace

std::string Accuracy::text(const Report& report) const {
    const DataSet& data = report.data;
    const ConfusionMatrix confusion = confusion_of(*this);
    std::string text = Metric::text(report);
    const Index classes = std::ssize(confusion.classes);
    constexpr std::string_view columns = "{:>5}{:>9}{:>11}{:>9}  {}\n";
    if (classes > 5) {
        text += fmt::format("top-5 accuracy {}\n", percent_or_dash(top(5)));
    }
    text += '\n';
    text += fmt::format(columns, "class", "samples", "precision", "recall", "name");
    for (Index i = 0; i < classes; ++i) {
        const ConfusionMatrix::ClassTotals& score = confusion.classes[i];
        if (score.samples > 0 || score.predicted > 0) {
            text += fmt::format(columns, i, score.samples, percent_or_dash(score.precision()),
                                percent_or_dash(score.recall()), data.names.of(i));
        }
    }
    (classes <= most_columns_on_a_terminal ? add_matrix : add_most_confused)(confusion, data.names,
                                                                             text);

    const std::vector<Answer> mistakes = worst_mistakes(report.options.mistakes_to_list());
    text += mistakes.empty() ? "" : "\nWorst mistakes:\n";
    for (const Accuracy::Answer& mistake : mistakes) {
        text += fmt::format("  {}: {} taken for {} ({})\n", data.valid->name_of(mistake.sample),
                            data.names.of(mistake.truth), data.names.of(mistake.predicted),
                            percent_or_dash(mistake.probability));
    }
    if (report.options.confusion.empty()) {
        text += fmt::format("\nFor a picture of the confusion matrix, add: {}\n",
                            spell_option("confusion", "confusion.svg"));
    }
    return text;
}

Json Accuracy::json(const Report& report) const {
    const DataSet& data = report.data;
    const ConfusionMatrix confusion = confusion_of(*this);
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
    for (const Accuracy::Answer& mistake : worst_mistakes(report.options.mistakes_to_list())) {
        const std::string file = data.valid->file_of(mistake.sample);
        mistakes.push_back(Json::object({{"sample", mistake.sample},
                                         {"image", file.empty() ? Json() : file},
                                         {"class", mistake.truth},
                                         {"predicted", mistake.predicted},
                                         {"probability", mistake.probability}}));
    }
    Json object = Metric::json(report);
    object.set("top5", top(5));
    object.set("classes", classes);
    object.set("confusion", std::ssize(confusion.classes) <= most_columns_in_json
                                ? confusion.as_json()
                                : Json());
    object.set("mistakes", mistakes);
    return object;
}

void Accuracy::save_pictures(const Report& report) const {
    if (!report.options.confusion.empty()) {
        const std::string title =
            fmt::format("{}: {}", report.options.title, report.metrics.describe());
        write_file(report.options.confusion, confusion_of(*this).as_svg(report.data.names, title));
    }
}

}  // namespace dusknet
