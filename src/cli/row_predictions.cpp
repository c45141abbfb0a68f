#include "cli/row_predictions.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "base/finite.h"
#include "base/json.h"
#include "cli/common.h"
#include "cli/reports/findings_report.h"
#include "data/rows.h"
#include "predict/outputs.h"

namespace dusknet::cli {
namespace {

/// What a network gives for a row: a value if it has one output, and otherwise classes.
struct RowPrediction {
    Index row;  // from 0
    double value = 0;
    std::vector<Prediction> classes{};
};

struct RowPrinter {
    const Model& model;
    const std::string& path;
    const std::optional<Table>& table;
    bool gives_values;
    ScoreFormat scores{model};

    void print_text(const RowPrediction& prediction) const {
        std::string line = fmt::format("{:>6}", prediction.row + 1);
        if (gives_values) {
            line += "  " + format_value(prediction.value);
        }
        for (const Prediction of_class : prediction.classes) {
            line += "  " + scores.text(of_class);
        }
        fmt::print("{}\n", line);
    }

    void print_json(const RowPrediction& prediction) const {
        Json object = Json::object({{"file", path}, {"row", prediction.row + 1}});
        if (gives_values) {
            object.set("value", Json::parse(format_value(prediction.value)));
        } else {
            Json list = Json::array();
            for (const Prediction of_class : prediction.classes) {
                list.push_back(scores.json(of_class));
            }
            object.set("predictions", list);
        }
        cli::print_json(object);
    }

    void print_csv_header() const {
        std::string line = table ? "" : "row,";
        for (Index column = 0; table && column < table->columns(); ++column) {
            line += as_csv_cell(table->names()[column]) + ',';
        }
        fmt::print("{}prediction{}\n", line, gives_values ? "" : ",probability");
    }

    /// The row's own cells, so that its id and the rest come along, and then the prediction.
    void print_csv(const RowPrediction& prediction) const {
        std::string line = table ? "" : fmt::format("{},", prediction.row + 1);
        for (Index column = 0; table && column < table->columns(); ++column) {
            line += as_csv_cell(table->cell(prediction.row, column)) + ',';
        }
        if (gives_values) {
            line += format_value(prediction.value);
        } else if (prediction.classes.empty()) {
            line += ',';
        } else {
            const auto [number, probability] = prediction.classes.front();
            line += fmt::format("{},{:.6f}", as_csv_cell(model.names.of(number)), probability);
        }
        fmt::print("{}\n", line);
    }

    /// With a float's seven digits, but with all of those before the point.
    static std::string format_value(double value) {
        return std::abs(value) < 1e6 ? fmt::format("{:.7g}", value) : fmt::format("{:.0f}", value);
    }
};

}  // namespace

void print_row_predictions(Model& model, const std::string& path, const Selection& selection,
                           RowStyle style) {
    const Encoding& encoding = model.encoding();
    const Rows rows = load_rows(path, model.data_spec(), encoding, print_warning);
    const Shape shape = model.architecture().output_shape();
    const bool gives_values = shape.size() == 1;
    const Index top = selection.top.value_or(style == RowStyle::json ? 5 : 1);
    const auto threshold = static_cast<float>(selection.threshold.value_or(0));
    const RowPrinter printer{model, path, rows.table, gives_values};
    if (style == RowStyle::text) {
        fmt::print("{}\n{:>6}  {}\n", path, "row",
                   encoding.target ? encoding.target->name : "prediction");
    } else if (style == RowStyle::csv) {
        printer.print_csv_header();
    }
    for_each_output(model, *rows.samples, std::nullopt, [&](Index row, const float* outputs) {
        if (!all_finite(outputs, shape.size())) {
            fail("{}, row {}: {}", path, row + 1, outputs_not_finite);
        }
        RowPrediction prediction{row};
        if (gives_values) {
            prediction.value = encoding.target ? encoding.target->restore(*outputs) : *outputs;
        } else {
            prediction.classes = rank_classes(shape, outputs, top, threshold);
        }
        switch (style) {
            case RowStyle::text:
                return printer.print_text(prediction);
            case RowStyle::json:
                return printer.print_json(prediction);
            case RowStyle::csv:
                return printer.print_csv(prediction);
        }
    });
}

}  // namespace dusknet::cli
