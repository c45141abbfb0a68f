#include "cli/reports/predictions.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/common.h"

namespace dusknet::cli {

void print_as_csv(const Prediction& row, const Model& model, const Legend& legend) {
    const std::optional<Table>& table = row.rows->table;
    std::string header = table ? "" : "row,";
    std::string cells = table ? "" : fmt::format("{},", row.number + 1);
    for (Index column = 0; table && column < table->columns(); ++column) {
        header += row.number == 0 ? as_csv_cell(table->names()[column]) + ',' : "";
        cells += as_csv_cell(table->cell(row.number, column)) + ',';
    }
    if (row.number == 0) {
        fmt::print("{}{}\n", header, task_of(model).csv_header(model.architecture()));
    }
    fmt::print("{}{}\n", cells, row.result->csv(legend));
}

void print_as_text(const Prediction& one, const Model& model, const Legend& legend) {
    const std::vector<std::string> lines = one.result->lines(legend);
    if (one.rows == nullptr) {
        const std::string heading =
            one.frame == nullptr
                ? one.source
                : fmt::format("frame {} at {:.3f} s", one.number, one.frame->seconds);
        fmt::print("{}{}{}\n", heading, lines.empty() ? "" : "\n  ", fmt::join(lines, "\n  "));
        return;
    }
    if (const auto& target = model.encoding().target; one.number == 0) {
        fmt::print("{}\n{:>6}  {}\n", one.source, "row", target ? target->name : "prediction");
    }
    fmt::print("{:>6}{}{}\n", one.number + 1, lines.empty() ? "" : "  ", fmt::join(lines, "  "));
}

PredictionObserver PredictionConsole::observer(std::function<void(const Prediction&)> print) {
    const auto show = [print = std::move(print)](const Prediction& prediction) {
        print(prediction);
        if (prediction.frame != nullptr) {
            std::fflush(stdout);  // for a program that follows a camera
        }
    };
    const auto failed = [this](const std::string& message) {
        print_error(message);
        status = 1;
    };
    return {show,
            failed,
            print_warning,
            print_note,
            [this] { return interruptions && interruptions->should_stop(); },
            [this] {
                if (!interruptions) {
                    interruptions.emplace();
                }
            }};
}

}  // namespace dusknet::cli
