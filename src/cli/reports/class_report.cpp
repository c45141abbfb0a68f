#include "cli/reports/class_report.h"

#include <fmt/format.h>

namespace dusknet::cli {
namespace {

constexpr Index most_columns_on_a_terminal = 20;

std::string percent(double fraction) {
    return std::isnan(fraction) ? "-" : fmt::format("{:.2f}%", 100 * fraction);
}

void print_matrix(const ConfusionMatrix& confusion, const ClassNames& names) {
    const Index classes = std::ssize(confusion.classes);
    size_t width = 4;
    for (const auto& [pair, count] : confusion.cells) {
        width = std::max(width, std::to_string(count).size() + 1);
    }
    fmt::print(
        "\nConfusion, with a row for each true class and a column for each predicted one:\n     ");
    for (Index predicted = 0; predicted < classes; ++predicted) {
        fmt::print("{:>{}}", predicted, width);
    }
    fmt::print("\n");
    for (Index truth = 0; truth < classes; ++truth) {
        fmt::print("{:>5}", truth);
        for (Index predicted = 0; predicted < classes; ++predicted) {
            const Index count = confusion.count(truth, predicted);
            fmt::print("{:>{}}", count > 0 ? std::to_string(count) : ".", width);
        }
        fmt::print("  {}\n", names.of(truth));
    }
}

void print_most_confused(const ConfusionMatrix& confusion, const ClassNames& names) {
    std::vector<std::pair<std::pair<Index, Index>, Index>> cells(confusion.cells.begin(),
                                                                 confusion.cells.end());
    std::erase_if(cells, [](const auto& cell) { return cell.first.first == cell.first.second; });
    std::stable_sort(cells.begin(), cells.end(),
                     [](const auto& a, const auto& b) { return a.second > b.second; });
    cells.resize(std::min(std::ssize(cells), most_columns_on_a_terminal));
    fmt::print("{}", cells.empty() ? "" : "\nConfused most often:\n");
    for (const auto& [pair, count] : cells) {
        fmt::print("{:>7}  {} taken for {}\n", count, names.of(pair.first), names.of(pair.second));
    }
}

}  // namespace

void ClassReport::print() const {
    const Index classes = std::ssize(confusion.classes);
    constexpr std::string_view columns = "{:>5}{:>9}{:>11}{:>9}  {}\n";
    if (classes > 5) {
        fmt::print("top-5 accuracy {}\n", percent(accuracy.top(5)));
    }
    fmt::print("\n");
    fmt::print(columns, "class", "samples", "precision", "recall", "name");
    for (Index i = 0; i < classes; ++i) {
        const ConfusionMatrix::ClassTotals& score = confusion.classes[i];
        if (score.samples > 0 || score.predicted > 0) {
            fmt::print(columns, i, score.samples, percent(score.precision()),
                       percent(score.recall()), data.names.of(i));
        }
    }
    (classes <= most_columns_on_a_terminal ? print_matrix : print_most_confused)(confusion,
                                                                                 data.names);

    const std::vector<Accuracy::Answer> mistakes = accuracy.worst_mistakes(most_mistakes);
    fmt::print("{}", mistakes.empty() ? "" : "\nWorst mistakes:\n");
    for (const Accuracy::Answer& mistake : mistakes) {
        const std::string file = data.valid->file_of(mistake.sample);
        fmt::print("  {}: {} taken for {} ({})\n",
                   file.empty() ? fmt::format("sample {}", mistake.sample) : file,
                   data.names.of(mistake.truth), data.names.of(mistake.predicted),
                   percent(mistake.probability));
    }
}

}  // namespace dusknet::cli
