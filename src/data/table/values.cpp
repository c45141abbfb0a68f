#include "data/table/values.h"

#include <cmath>

#include "base/fail.h"

namespace dusknet {
namespace {

[[noreturn]] void fail_as_stray(const Table& table, Index row, Index column,
                                std::string_view kind) {
    fail(
        "{} should be {}; correct it, or leave the cell empty. To leave the column out of "
        "training, delete it from the table",
        table.describe_cell(row, column), kind);
}

std::string describe_unit(const std::string& unit) {
    return unit.empty() ? "no unit" : "the unit " + unit;
}

CellNumber read_in_columns_unit(const Table& table, Index row, Index column) {
    constexpr double largest = 1e100;  // so that sums of squares stay finite
    std::optional<CellNumber> number = table.number(row, column);
    if (!number) {
        fail_as_stray(table, row, column, "a number");
    }
    if (std::abs(number->value) > largest) {
        fail("{} is too large", table.describe_cell(row, column));
    }
    // A bare number may be short for $5 or 5 mm, but beside percentages it may be a fraction.
    const std::string& unit = table.number_style(column).unit();
    if (number->unit != unit && number->value != 0 && (!number->unit.empty() || unit == "%")) {
        fail("{} has {}, but other cells there have {}; write them all in one unit",
             table.describe_cell(row, column), describe_unit(number->unit), describe_unit(unit));
    }
    return std::move(*number);
}

double require_one_reading(const CellNumber& number, const Table& table, Index row, Index column) {
    if (number.other) {
        fail(
            "{} could be {} or {}; write it as {:.4f} for the first, and remove the column's "
            "thousands marks for the second",
            table.describe_cell(row, column), number.value, *number.other, number.value);
    }
    return number.value;
}

void require_trained_unit(const CellNumber& number, const Table& table, Index row, Index column,
                          const ColumnEncoding& trained) {
    const NumberStyle& style = table.number_style(column);
    const std::string& unit = style.unit();
    if (unit == trained.unit || number.value == 0) {
        return;
    }
    const bool were_fractions =
        trained.unit.empty() && std::abs(trained.mean) + trained.deviation <= 1;
    const bool are_fractions = unit.empty() && style.largest() <= 1;
    if ((unit == "%" && were_fractions) || (trained.unit == "%" && are_fractions)) {
        fail(
            "{} could be {} or {}, as the model was trained on numbers with {}; write it as they "
            "were",
            table.describe_cell(row, column), number.value,
            unit == "%" ? number.value / 100 : number.value * 100, describe_unit(trained.unit));
    }
    if (!unit.empty() && (!trained.unit.empty() || !is_money_or_percent(unit))) {
        fail("{} has {}, but the model was trained on numbers with {}; write it as they were",
             table.describe_cell(row, column), describe_unit(unit), describe_unit(trained.unit));
    }
}

double require_date_in(DateOrder order, const Table& table, Index row, Index column) {
    const std::optional<double> days = parse_date(table.cell(row, column), order);
    if (!days) {
        fail_as_stray(table, row, column,
                      fmt::format("a date, {} like the others", name_of(order)));
    }
    return *days;
}

}  // namespace

double require_number(const Table& table, Index row, Index column) {
    return require_one_reading(read_in_columns_unit(table, row, column), table, row, column);
}

double require_date(const Table& table, Index row, Index column) {
    const DateStyle& style = table.date_style(column);
    const DateOrder order = style.likeliest();
    const double days = require_date_in(order, table, row, column);
    for (const DateOrder other : date_orders) {
        if (other != order && style.allows(other) &&
            parse_date(table.cell(row, column), other) != days) {
            fail(
                "{} could be {} or {}, and no date there shows which; write the column's dates as "
                "2024-12-31",
                table.describe_cell(row, column), name_of(order), name_of(other));
        }
    }
    return days;
}

double require_value(const Table& table, Index row, Index column, const ColumnEncoding& trained,
                     const Encoding& encoding) {
    if (trained.dates) {
        return table.date_style(column).allows(*trained.dates)
                   ? require_date_in(*trained.dates, table, row, column)
                   : require_date(table, row, column);
    }
    CellNumber number = read_in_columns_unit(table, row, column);
    require_trained_unit(number, table, row, column, trained);
    // 4.439 is what it seems, if 4439 would be far beyond the training rows.
    const double beyond = 10 * (std::abs(trained.mean) + 3 * trained.deviation);
    if (number.other && table.separator() != ';' &&
        table.cell(row, column).find(',') == std::string_view::npos &&
        (encoding.is_version_1 || std::abs(*number.other) > beyond)) {
        number.other.reset();
    }
    return require_one_reading(number, table, row, column);
}

}  // namespace dusknet
