#include "cli/row_predictions.h"

#include <fmt/ranges.h>

#include "base/fail.h"
#include "base/text.h"
#include "cli/common.h"
#include "data/rows.h"
#include "predict/outputs.h"

namespace dusknet::cli {
namespace {

/// A table's own cells, so that a row's id and the rest come along, or else `number`.
std::string leading_cells(const std::optional<Table>& table, const std::string& number,
                          const std::function<std::string(Index column)>& cell) {
    std::string line = table ? "" : number + ',';
    for (Index column = 0; table && column < table->columns(); ++column) {
        line += cell(column) + ',';
    }
    return line;
}

}  // namespace

void print_row_predictions(Model& model, const std::string& path, Selection selection,
                           RowStyle style) {
    const Encoding& encoding = model.encoding();
    const Rows rows = load_rows(path, model.data_spec(), encoding, print_warning);
    const Task& task = task_of(model);
    const Legend legend(model);
    if (style != RowStyle::json) {
        selection.top = selection.top.value_or(1);
    }
    if (style == RowStyle::text) {
        fmt::print("{}\n{:>6}  {}\n", path, "row",
                   encoding.target ? encoding.target->name : "prediction");
    } else if (style == RowStyle::csv) {
        const auto name = [&](Index column) {
            return as_csv_cell(rows.table->names()[column]);
        };
        fmt::print("{}{}\n", leading_cells(rows.table, "row", name),
                   task.csv_header(model.architecture()));
    }
    for_each_output(model, *rows.samples, std::nullopt, [&](Index row, const float* outputs) {
        const SharedResult result =
            task.decode({model, model.architecture(), {&outputs, 1}}, selection);
        if (!result) {
            fail("{}, row {}: {}", path, row + 1, outputs_not_finite);
        }
        if (style == RowStyle::text) {
            const std::vector<std::string> lines = result->lines(legend);
            fmt::print("{:>6}{}{}\n", row + 1, lines.empty() ? "" : "  ", fmt::join(lines, "  "));
        } else if (style == RowStyle::json) {
            Json object = Json::object({{"file", path}, {"row", row + 1}});
            result->add_to(object, legend);
            print_json(object);
        } else {
            const auto cell = [&](Index column) {
                return as_csv_cell(rows.table->cell(row, column));
            };
            fmt::print("{}{}\n", leading_cells(rows.table, std::to_string(row + 1), cell),
                       result->csv(legend));
        }
    });
}

}  // namespace dusknet::cli
