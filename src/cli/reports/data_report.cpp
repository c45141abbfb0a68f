#include "cli/reports/data_report.h"

#include <fmt/format.h>

#include "base/text.h"

namespace dusknet::cli {
namespace {

std::string describe_split(std::string_view heading, const Samples* samples) {
    if (samples == nullptr) {
        return fmt::format("{:<12}none\n", heading);
    }
    return fmt::format("{:<12}{} from {}\n", heading, count_of(samples->size(), "sample"),
                       samples->source);
}

/// Nothing, unless the data is a table with a column to predict.
std::string describe_columns(const Encoding& encoding) {
    if (!encoding.target) {
        return {};
    }
    return fmt::format("{:<12}\"{}\", from {}\n", "Predicting:", encoding.target->name,
                       count_of(std::ssize(encoding.columns), "other column"));
}

}  // namespace

std::string describe_splits(const DataSet& data) {
    return describe_split("Training:", data.train.get()) +
           describe_split("Validation:", data.valid.get()) + describe_columns(data.encoding);
}

std::string describe_classes(const DataSet& data, Index classes) {
    if (data.classes == 0) {
        return {};
    }
    constexpr Index most_listed = 40;
    const std::vector<Index> counts = data.train->targets->count_by_class(classes);
    std::string text = fmt::format("{:<12}", "Classes:");
    for (Index i = 0; i < std::min(classes, most_listed); ++i) {
        text += fmt::format("{}{} ({})", i > 0 ? ", " : "", data.names.of(i), counts[i]);
    }
    if (classes > most_listed) {
        text += fmt::format(" and {} more, which preview lists", classes - most_listed);
    }
    return text + '\n';
}

std::string tabulate_classes(const DataSet& data, Index classes) {
    constexpr std::string_view columns = "{:>5}{:>10}{:>12}  {}\n";
    std::string text = fmt::format(columns, "class", "training", "validation", "name");
    if (data.classes > 0) {
        const std::vector<Index> training = data.train->targets->count_by_class(classes);
        const std::vector<Index> validation =
            data.valid ? data.valid->targets->count_by_class(classes) : std::vector<Index>(classes);
        for (Index i = 0; i < classes; ++i) {
            text += fmt::format(columns, i, training[i], validation[i], data.names.of(i));
        }
    }
    const std::string_view note = data.train->targets->count_note();
    return text + fmt::format("{:>5}{:>10}{:>12}{}\n", "all", data.train->size(),
                              data.valid ? data.valid->size() : 0, note);
}

}  // namespace dusknet::cli
