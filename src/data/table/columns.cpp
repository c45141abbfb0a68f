#include "data/table/columns.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/fail.h"
#include "base/json.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// The saved encoding is JSON, which holds nothing else.
std::string checked_utf8(const Table& table, std::string_view text) {
    if (valid_utf8(text) != text) {
        fail("{} holds \"{}\", which is not UTF-8; save the table as CSV UTF-8", table.path(),
             excerpt(text));
    }
    return std::string(text);
}

std::string column_name(const ColumnCells& cells) {
    return checked_utf8(cells.table, cells.table.names()[cells.column]);
}

/// The different values in a column, without the missing ones.
struct Tally {
    struct Value {
        Index first_row;
        Index count = 0;
    };

    std::vector<Value> values;       // the commonest first
    Index cells = 0;                 // that have a value
    std::optional<Index> respelt{};  // the first row that has a word in another case than before

    explicit Tally(const ColumnCells& from) {
        const auto& [table, column, rows] = from;
        std::unordered_map<std::string, Index> places;
        for (const Index row : rows) {
            const std::string_view cell = table.cell(row, column);
            if (is_missing(cell)) {
                continue;
            }
            const auto [place, is_new] = places.try_emplace(category_key(cell), values.size());
            Value& value = is_new ? values.emplace_back(Value{row}) : values[place->second];
            ++value.count;
            ++cells;
            if (!respelt && cell != table.cell(value.first_row, column) && !parse_finite(cell)) {
                respelt = row;
            }
        }
        std::stable_sort(values.begin(), values.end(),
                         [](const Value& a, const Value& b) { return a.count > b.count; });
    }

    Index different() const {
        return std::ssize(values);
    }
};

/// Warns of what look like slips in typing.
ColumnEncoding as_categories(const ColumnCells& cells, const Tally& tally, const Warn& warn) {
    const auto& [table, column, rows] = cells;
    ColumnEncoding encoding{column_name(cells)};
    for (const Tally::Value& value : tally.values) {
        encoding.categories.push_back(checked_utf8(table, table.cell(value.first_row, column)));
    }
    if (tally.respelt) {
        warn(fmt::format("{} is also written in another case, and is taken to be the same",
                         table.describe_cell(*tally.respelt, column)));
    }
    const bool most_repeat = tally.cells >= 5 * tally.different();
    if (most_repeat && !tally.values.empty() && tally.values.back().count == 1) {
        warn(fmt::format("{} is in no other training row; check its spelling",
                         table.describe_cell(tally.values.back().first_row, column)));
    }
    return encoding;
}

/// How many of a column's cells are numbers, and how many are words.
struct Census {
    Index numbers = 0;
    std::vector<Index> word_rows;

    explicit Census(const ColumnCells& cells) {
        for (const Index row : cells.rows) {
            if (cells.table.number(row, cells.column)) {
                ++numbers;
            } else if (!is_missing(cells.table.cell(row, cells.column))) {
                word_rows.push_back(row);
            }
        }
    }
};

/// Tells numbers with stray words from categories such as 2, 3, 4 and "more", and from codes.
bool are_words_strays(const ColumnCells& cells, const Census& census, const Tally& tally) {
    const Index words = std::ssize(census.word_rows);
    const Index different_words = Tally({cells.table, cells.column, census.word_rows}).different();
    const bool has_many_numbers = tally.different() - different_words > 10;
    const bool has_few_words = different_words <= 3 || 10 * words <= census.numbers;
    return words == 1 ? census.numbers > 1 : has_many_numbers && has_few_words;
}

/// Such as $1,200, 15% or 39 mm.
bool is_decorated_number(std::string_view cell) {
    const bool has_only_marks =
        cell.find_first_of("0123456789") != std::string_view::npos &&
        cell.find_first_not_of("0123456789.,' \u00a0%$€£") == std::string_view::npos;
    return has_only_marks || parse_finite(take_word(cell));
}

/// Numbers that differ on every row are usual, so only the name tells that they are ids.
bool is_named_as_id(const std::string& name) {
    const std::string lower = lower_case(name);
    return lower == "id" || lower == "index" || lower == "unnamed: 0" || lower.ends_with("_id") ||
           lower.ends_with(" id") || name.ends_with("Id") || name.ends_with("ID");
}

}  // namespace

std::string category_key(std::string_view cell) {
    if (const std::optional<double> number = parse_finite(cell)) {
        return fmt::format("{}", *number);
    }
    return cell.size() == 1 ? std::string(cell) : lower_case(cell);
}

double require_number(const Table& table, Index row, Index column) {
    constexpr double largest = 1e100;  // so that sums of squares stay finite
    const std::optional<double> number = table.number(row, column);
    if (!number) {
        fail("{} should be a number; correct it, or leave the cell empty",
             table.describe_cell(row, column));
    }
    if (std::abs(*number) > largest) {
        fail("{} is too large", table.describe_cell(row, column));
    }
    return *number;
}

ColumnEncoding fit_numbers(const ColumnCells& cells) {
    // Welford's method, which keeps its digits when the mean is far greater than the deviation.
    double count = 0;
    double mean = 0;
    double squares = 0;
    for (const Index row : cells.rows) {
        if (!is_missing(cells.table.cell(row, cells.column))) {
            const double number = require_number(cells.table, row, cells.column);
            const double step = number - mean;
            mean += step / ++count;
            squares += step * (number - mean);
        }
    }
    const double variance = squares / std::max(count, 1.0);
    return {column_name(cells), mean, variance > 0 ? std::sqrt(variance) : 1};
}

ColumnEncoding fit_classes(const ColumnCells& cells, const Warn& warn) {
    ColumnEncoding encoding = as_categories(cells, Tally(cells), warn);
    std::vector<std::string>& classes = encoding.categories;
    for (std::string& name : classes) {
        name = parse_finite(name) ? category_key(name) : name;
    }
    const auto place = [](const std::string& name) {
        return std::pair(parse_finite(name).value_or(INFINITY), category_key(name));
    };
    std::sort(classes.begin(), classes.end(),
              [&](const std::string& a, const std::string& b) { return place(a) < place(b); });
    return encoding;
}

std::optional<ColumnEncoding> fit_input(const ColumnCells& cells, const Warn& warn) {
    constexpr Index most_categories = 1000;
    const auto& [table, column, rows] = cells;
    const std::string& name = table.names()[column];
    const auto leave_out = [&](std::string_view reason) {
        const std::string which =
            name.empty() ? std::to_string(cells.column + 1) : '"' + name + '"';
        warn(fmt::format("{}: column {} is left out, as it {}", cells.table.path(), which, reason));
        return std::nullopt;
    };
    if (name.empty()) {
        return leave_out("has no name");
    }
    const Census census(cells);
    if (census.word_rows.empty() && census.numbers == 0) {
        return leave_out("has no values");
    }
    if (census.word_rows.empty() && !is_named_as_id(name)) {
        return fit_numbers(cells);
    }

    Tally tally(cells);
    if (census.word_rows.empty()) {
        return tally.different() == tally.cells ? leave_out("is an id")
                                                : std::optional(fit_numbers(cells));
    }
    if (are_words_strays(cells, census, tally)) {
        return fit_numbers(cells);  // which throws at the first of them
    }
    const Index word_row = census.word_rows.front();
    if (census.numbers > 0 || is_decorated_number(table.cell(word_row, column))) {
        warn(fmt::format("{} is not a plain number, so the whole column is taken as text",
                         table.describe_cell(word_row, column)));
    }
    if (tally.different() > 3 && 2 * tally.different() > tally.cells) {
        return leave_out("is text that differs on most rows, like an id");
    }
    if (tally.different() > most_categories) {
        warn(fmt::format("{}: column \"{}\" has {} categories; only the {} commonest are used",
                         table.path(), name, tally.different(), most_categories));
        tally.values.resize(most_categories);
    }
    return as_categories(cells, tally, warn);
}

}  // namespace dusknet
