#include "data/table/columns.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "base/fail.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/table/values.h"

namespace dusknet {
namespace {

/// The different values in a column, without the missing ones.
struct Tally {
    struct Value {
        Index row;  // that has its first spelling, or a number's shortest
        Index count = 0;
    };

    std::vector<Value> values;       // the commonest first
    Index cells = 0;                 // that have a value
    std::optional<Index> respelt{};  // the first row that has a word in another case than before

    explicit Tally(const ColumnCells& from) {
        const auto& [table, column, rows] = from;
        const bool counts_na = is_na_a_code(from);
        std::unordered_map<std::string, Index> places;
        for (const Index row : rows) {
            const std::string_view cell = table.cell(row, column);
            if (is_missing(cell) && !(counts_na && cell == "NA")) {
                continue;
            }
            const auto [place, is_new] = places.try_emplace(category_key(cell), values.size());
            Value& value = is_new ? values.emplace_back(Value{row}) : values[place->second];
            ++value.count;
            ++cells;
            const std::string_view before = table.cell(value.row, column);
            if (cell != before && parse_plain_number(cell)) {
                value.row = cell.size() < before.size() ? row : value.row;
            } else if (cell != before && !respelt && normal_name(cell) != normal_name(before)) {
                respelt = row;
            }
        }
        std::ranges::stable_sort(values, std::greater(), &Value::count);
    }

    Index different() const {
        return std::ssize(values);
    }
};

/// Warns of what look like slips in typing.
ColumnEncoding as_categories(const ColumnCells& cells, const Tally& tally, const Warn& warn) {
    const auto& [table, column, rows] = cells;
    ColumnEncoding encoding{table.names()[column]};
    for (const Tally::Value& value : tally.values) {
        encoding.categories.push_back(normal_name(table.cell(value.row, column)));
    }
    if (tally.respelt) {
        warn(fmt::format("{} is also written in another case, and is taken to be the same",
                         table.describe_cell(*tally.respelt, column)));
    }
    const bool most_repeat = tally.cells >= 5 * tally.different();
    if (most_repeat && !tally.values.empty() && tally.values.back().count == 1) {
        warn(fmt::format("{} is in no other training row; check its spelling",
                         table.describe_cell(tally.values.back().row, column)));
    }
    return encoding;
}

/// How many of a column's cells are numbers, and how many are words. If dates outnumber numbers,
/// they take their place.
struct Census {
    bool is_of_dates;
    Index numbers = 0;
    std::vector<Index> word_rows;

    explicit Census(const ColumnCells& cells)
        : is_of_dates(cells.table.date_style(cells.column).count() >
                      cells.table.number_style(cells.column).count()) {
        for (const Index row : cells.rows) {
            const std::string_view cell = cells.table.cell(row, cells.column);
            if (is_of_dates ? is_date(cell) : cells.table.number(row, cells.column).has_value()) {
                ++numbers;
            } else if (!is_missing(cell)) {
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

/// The mean and the deviation of what `read` gives for the cells that are not missing.
ColumnEncoding fit_values(const ColumnCells& cells, double (*read)(const Table&, Index, Index)) {
    // Welford's method, which keeps its digits when the mean is far greater than the deviation.
    double count = 0;
    double mean = 0;
    double squares = 0;
    for (const Index row : cells.rows) {
        if (!is_missing(cells.table.cell(row, cells.column))) {
            const double number = read(cells.table, row, cells.column);
            const double step = number - mean;
            mean += step / ++count;
            squares += step * (number - mean);
        }
    }
    const double variance = squares / std::max(count, 1.0);
    return {cells.table.names()[cells.column], mean, variance > 0 ? std::sqrt(variance) : 1};
}

ColumnEncoding fit_dates(const ColumnCells& cells) {
    ColumnEncoding encoding = fit_values(cells, require_date);
    encoding.dates = cells.table.date_style(cells.column).likeliest();
    return encoding;
}

/// Two capitals, as in EU, or one of the regions that are listed beside NA.
bool is_like_na(std::string_view word) {
    const bool is_capitals =
        word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == std::string::npos;
    return (is_capitals && word.size() == 2) || word == "EMEA" || word == "APAC" || word == "LATAM";
}

/// Numbers that differ on every row are usual, so only the name tells that they are ids.
bool is_named_as_id(const std::string& name) {
    const std::string lower = lower_case(name);
    return lower == "id" || lower == "index" || lower == "unnamed: 0" || lower.ends_with("_id") ||
           lower.ends_with(" id") || name.ends_with("Id") || name.ends_with("ID");
}

}  // namespace

std::string category_key(std::string_view cell) {
    std::string key = normal_name(cell);
    if (!parse_plain_number(key)) {
        return count_characters(key) == 1 ? key : caseless_name(key);
    }
    std::replace(key.begin(), key.end(), ',', '.');
    const size_t last = key.find_last_not_of('0');
    return last != std::string::npos && last > 0 && key[last] == '.' ? key.substr(0, last) : key;
}

bool is_na_a_code(const ColumnCells& cells) {
    const auto is_na = [&](Index row) {
        return cells.table.cell(row, cells.column) == "NA";
    };
    if (std::none_of(cells.rows.begin(), cells.rows.end(), is_na)) {
        return false;
    }
    std::set<std::string_view> others;
    for (const Index row : cells.rows) {
        if (const std::string_view cell = cells.table.cell(row, cells.column); !is_missing(cell)) {
            others.insert(cell);
        }
    }
    const Index alike = std::count_if(others.begin(), others.end(), is_like_na);
    const bool are_answers = others.contains("YES") || others.contains("OFF");  // beside NO or ON
    return !are_answers && (alike > 1 || (alike == 1 && others.size() <= 2));
}

ColumnEncoding fit_numbers(const ColumnCells& cells) {
    ColumnEncoding encoding = fit_values(cells, require_number);
    encoding.unit = cells.table.number_style(cells.column).unit();
    return encoding;
}

ColumnEncoding fit_classes(const ColumnCells& cells, const Warn& warn) {
    ColumnEncoding encoding = as_categories(cells, Tally(cells), warn);
    std::ranges::sort(encoding.categories, {}, [](const std::string& name) {
        return std::pair(parse_plain_number(name).value_or(INFINITY), category_key(name));
    });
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
    const auto fit = census.is_of_dates ? fit_dates : fit_numbers;
    if (census.word_rows.empty() && census.numbers == 0) {
        return leave_out("has no values");
    }
    if (census.word_rows.empty() && !is_named_as_id(name)) {
        return fit(cells);
    }

    Tally tally(cells);
    if (census.word_rows.empty()) {
        return tally.different() == tally.cells ? leave_out("is an id") : std::optional(fit(cells));
    }
    if (are_words_strays(cells, census, tally)) {
        return fit(cells);  // which throws at the first of them
    }
    const Index word_row = census.word_rows.front();
    if (census.numbers > 0 || WrittenNumber::parse(table.cell(word_row, column))) {
        warn(fmt::format("{} is not a {}, so the whole column is taken as text",
                         table.describe_cell(word_row, column),
                         census.is_of_dates ? "date" : "plain number"));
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
