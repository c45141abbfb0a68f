// What `valid` says of a classifier beyond its loss and accuracy.

#include <fmt/format.h>

#include "base/lists.h"
#include "base/spelling.h"
#include "tasks/classify/training/accuracy.h"

namespace dusknet {
namespace {

constexpr Index most_columns_on_a_terminal = 20;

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
    cells.resize(std::min<Index>(std::ssize(cells), most_columns_on_a_terminal));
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
    Json object = Metric::json(report);
    object.set("top5", top(5));
    object.set("classes", classes);
    return object;
}

std::optional<ConfusionMatrix> Accuracy::confusion() const {
    return confusion_of(*this);
}

Findings Accuracy::mistakes(const ClassNames& names, Index most) const {
    return transformed(worst_mistakes(most), [&](const Answer& one) {
        return Finding{one.sample, one.probability,
                       fmt::format("{} taken for {} ({})", names.of(one.truth),
                                   names.of(one.predicted), percent_or_dash(one.probability)),
                       Json::object({{"class", one.truth},
                                     {"predicted", one.predicted},
                                     {"probability", one.probability}})};
    });
}

Findings Accuracy::suspects(const ClassNames& names, Index most) const {
    Findings sure = mistakes(names, most);
    std::erase_if(sure, [](const Finding& one) { return !(one.weight > 0.6); });
    for (Finding& one : sure) {
        one.fields.set("kind", "wrong_class");
    }
    return sure;
}

}  // namespace dusknet
