#include "data/table/table_samples.h"

#include <cmath>

#include "base/fail.h"
#include "base/text.h"
#include "data/table/values.h"

namespace dusknet {
namespace {

constexpr float unknown_category = -1;

/// Holds one float for each cell: a standardized number, or the number of a category. So memory
/// follows the table's size, however many categories there are.
class TableSamples final : public Samples {
public:
    std::vector<Index> rows;  // in the table

    TableSamples(std::vector<float> cells, const Encoding& encoding, const Shape& input)
        : cells_(std::move(cells)), input_(input) {
        for (const ColumnEncoding& column : encoding.columns) {
            categories_.push_back(std::ssize(column.categories));
        }
    }

    Index size() const override {
        return std::ssize(cells_) / std::ssize(categories_);
    }

    std::optional<Index> row_of(Index sample) const override {
        return rows[sample] + 1;
    }

    void read(Index sample, float* input) const override {
        std::fill_n(input, input_.size(), 0.0F);
        const float* cell = &cells_[sample * categories_.size()];
        Index first = 0;
        for (const Index categories : categories_) {
            if (categories == 0) {
                input[input_.position_of(first)] = *cell;
            } else if (*cell != unknown_category) {
                input[input_.position_of(first + static_cast<Index>(*cell))] = 1;
            }
            first += std::max<Index>(categories, 1);
            ++cell;
        }
    }

private:
    std::vector<float> cells_;       // [row][column]
    std::vector<Index> categories_;  // how many each column has
    Shape input_;
};

/// There numbers go by their value, so the category 7 may have been 007 in the table.
std::string category_key_for_version_1(std::string_view cell) {
    if (const std::optional<double> number = parse_finite(cell)) {
        return fmt::format("{}", *number);
    }
    return cell.size() == 1 ? std::string(cell) : lower_case(cell);
}

}  // namespace

CategoryFinder::CategoryFinder(const ColumnEncoding& column, const Encoding& encoding) {
    if (column.holds_numbers()) {
        return;
    }
    spellings_.push_back({[](std::string_view cell) {
        return std::string(cell);
    }});
    if (encoding.is_version_1) {
        spellings_.push_back({category_key_for_version_1});
    }
    spellings_.push_back({category_key});
    for (Spelling& spelling : spellings_) {
        for (Index number = 0; const std::string& category : column.categories) {
            spelling.numbers.emplace(spelling.key_of(category), number++);
        }
    }
}

std::optional<Index> CategoryFinder::find(std::string_view cell) const {
    for (const auto& [key_of, numbers] : spellings_) {
        if (const auto found = numbers.find(key_of(cell)); found != numbers.end()) {
            return found->second;
        }
        if (is_missing(cell)) {
            break;
        }
    }
    return std::nullopt;
}

RowEncoder::RowEncoder(const Table& table, const Encoding& encoding, const DataSpec& spec)
    : table_(table), encoding_(encoding), spec_(spec) {
    encoding.require_fit(spec, table.path());
    for (const ColumnEncoding& column : encoding.columns) {
        columns_.push_back(match(column));
    }
}

RowEncoder::Column RowEncoder::match(const ColumnEncoding& encoding) const {
    return {encoding,
            require_column(table_, encoding.name, "the model was trained on"),
            {encoding, encoding_}};
}

float RowEncoder::encode(Index row, Column& column) const {
    constexpr double furthest = 1e30;  // well within a float
    const std::string_view cell = table_.cell(row, column.place);
    if (const std::optional<Index> category = column.categories.find(cell)) {
        return static_cast<float>(*category);
    }
    if (is_missing(cell)) {
        ++column.missing;
        return 0;  // the mean, or the commonest category
    }
    if (column.encoding.holds_numbers()) {
        const double number = require_value(table_, row, column.place, column.encoding, encoding_);
        const double standardized = (number - column.encoding.mean) / column.encoding.deviation;
        if (std::abs(standardized) > furthest) {
            fail("{} is too far from the training rows", table_.describe_cell(row, column.place));
        }
        return static_cast<float>(standardized);
    }
    if (column.unknown++ == 0) {
        column.first_unknown_row = row;
    }
    return unknown_category;
}

std::unique_ptr<Samples> RowEncoder::inputs(std::span<const Index> rows) {
    std::vector<float> cells;
    cells.reserve(rows.size() * columns_.size());
    for (const Index row : rows) {
        for (Column& column : columns_) {
            cells.push_back(encode(row, column));
        }
    }
    const Shape shape =
        spec_.input.is_unsized ? Shape{encoding_.inputs(), 1, 1} : spec_.input.shape;
    auto samples = std::make_unique<TableSamples>(std::move(cells), encoding_, shape);
    samples->source = table_.path();
    samples->rows.assign(rows.begin(), rows.end());
    return samples;
}

std::unique_ptr<Samples> RowEncoder::labelled(std::span<const Index> rows) {
    std::unique_ptr<Samples> samples = inputs(rows);
    if (!encoding_.target) {
        return samples;
    }
    Column target = match(*encoding_.target);
    const std::vector<float> values =
        transformed(rows, [&](Index row) { return encode(row, target); });
    if (target.unknown > 0) {
        fail("{} is not one of the classes that the model is trained on",
             table_.describe_cell(target.first_unknown_row, target.place));
    }
    if (target.encoding.holds_numbers()) {
        samples->targets =
            std::make_shared<ValueTargets>(values, target.encoding.deviation, table_.path(), spec_);
    } else {
        samples->targets =
            std::make_shared<ClassLabels>(std::vector<Index>(values.begin(), values.end()));
    }
    return samples;
}

void RowEncoder::report(const Warn& warn) const {
    constexpr Index most_listed = 8;
    Index missing = 0;
    Index incomplete_columns = 0;
    std::string counts;
    for (const Column& column : columns_) {
        missing += column.missing;
        if (column.missing > 0 && ++incomplete_columns <= most_listed) {
            counts += fmt::format("{}{} in {}", counts.empty() ? "" : ", ", column.missing,
                                  column.encoding.name);
        }
        if (column.unknown > 0) {
            warn(fmt::format("{} is not a category of the model, so it counts as none ({} in all)",
                             table_.describe_cell(column.first_unknown_row, column.place),
                             count_of(column.unknown, "such cell")));
        }
    }
    if (missing > 0) {
        warn(fmt::format("{}: filled {} with the training rows' mean or commonest value: {}{}",
                         table_.path(), count_of(missing, "missing cell"), counts,
                         incomplete_columns > most_listed ? " and more" : ""));
    }
}

Index require_column(const Table& table, std::string_view name, std::string_view role) {
    if (const std::optional<Index> column = table.find(name)) {
        return *column;
    }
    constexpr Index most_listed = 40;
    const auto first = table.names().begin();
    fail("{} has no column \"{}\", which {}. {}", table.path(), name, role,
         table.columns() > most_listed ? fmt::format("It has {} others.", table.columns())
                                       : suggest_choices(name, {first, first + table.columns()}));
}

}  // namespace dusknet
