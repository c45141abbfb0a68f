#include "data/table/csv.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "base/unicode.h"

namespace dusknet {
namespace {

using Record = std::vector<std::string>;

bool is_filled(const std::string& cell) {
    return !cell.empty();
}

Index count_filled(const Record& record) {
    return std::count_if(record.begin(), record.end(), is_filled);
}

/// Cuts text into records by RFC 4180, with any separator and any line endings.
class RecordReader {
public:
    RecordReader(std::string_view text, char separator, const std::string& path)
        : rest_(text), separator_(separator), path_(path) {}

    /// Reads the next record that is not empty. Returns false at the end.
    bool next(Record& record) {
        while (!rest_.empty()) {
            line_ = next_line_;
            record.clear();
            do {
                std::optional<std::string> quoted = take_quoted_cell();
                record.push_back(quoted ? std::move(*quoted) : take_plain_cell());
            } while (take(separator_));
            take('\r');
            take('\n');
            ++next_line_;
            if (count_filled(record) > 0) {
                return true;
            }
        }
        return false;
    }

    /// Where the last record began.
    Index line() const {
        return line_;
    }

private:
    bool take(char wanted) {
        const bool is_there = rest_.starts_with(wanted);
        rest_.remove_prefix(is_there ? 1 : 0);
        return is_there;
    }

    bool ends_cell(char byte) const {
        return byte == separator_ || byte == '\n' || byte == '\r';
    }

    std::string take_plain_cell() {
        const auto end =
            std::find_if(rest_.begin(), rest_.end(), [&](char byte) { return ends_cell(byte); });
        const std::string_view cell(rest_.begin(), end);
        rest_.remove_prefix(cell.size());
        return std::string(trim(cell));
    }

    /// Takes nothing unless quotes enclose the whole cell.
    std::optional<std::string> take_quoted_cell() {
        const size_t open = rest_.find_first_not_of(' ');
        if (open == std::string_view::npos || rest_[open] != '"') {
            return std::nullopt;
        }
        std::string cell;
        Index line_breaks = 0;
        size_t at = open + 1;
        for (; at < rest_.size(); ++at) {
            const std::string_view pair = rest_.substr(at, 2);
            if (pair == "\"\"") {
                ++at;
            } else if (pair[0] == '"') {
                break;
            }
            if (pair[0] == '\n' || (pair[0] == '\r' && pair != "\r\n")) {
                cell += '\n';
                ++line_breaks;
            } else if (pair[0] != '\r') {
                cell += pair[0];
            }
        }
        const size_t end = std::min(rest_.find_first_not_of(' ', at + 1), rest_.size());
        const bool is_whole = end == rest_.size() || ends_cell(rest_[end]);
        if (at == rest_.size() || (!is_whole && line_breaks > 0)) {
            fail("{}:{}: a quote opens a cell here, but none closes it", path_, next_line_);
        }
        if (!is_whole) {
            return std::nullopt;
        }
        rest_.remove_prefix(end);
        next_line_ += line_breaks;
        return std::string(trim(cell));
    }

    std::string_view rest_;
    char separator_;
    const std::string& path_;
    Index line_ = 0;
    Index next_line_ = 1;
};

/// How a file's first records look when they are cut at one separator.
struct Dialect {
    char separator;
    Index width = 1;        // the commonest number of cells, of those above one
    Index agreeing = 0;     // the records of that width
    Index most_filled = 0;  // cells that are not empty, in any one record

    Dialect(std::string_view text, char separator, const std::string& path) : separator(separator) {
        constexpr Index enough_records = 100;
        RecordReader reader(text, separator, path);
        std::map<Index, Index> counts;
        Record record;
        try {
            for (Index i = 0; i < enough_records && reader.next(record); ++i) {
                const Index cells = std::ssize(record);
                most_filled = std::max(most_filled, count_filled(record));
                if (cells > 1 && ++counts[cells] > agreeing) {
                    width = cells;
                    agreeing = counts[cells];
                }
            }
        } catch (const Error&) {
            return;  // if this is the right separator, the real reading meets the fault again
        }
    }

    /// A title ends before the last column, or is mostly empty.
    bool is_title(const Record& record) const {
        const Index columns = std::min(most_filled, width);
        const bool is_comment = record[0].starts_with('#') && std::ssize(record) != width;
        const auto last = std::find_if(record.rbegin(), record.rend(), is_filled);
        return is_comment || record.rend() - last < columns || 2 * count_filled(record) <= columns;
    }
};

/// Commas come last, since they also appear within numbers and text.
Dialect find_dialect(std::string_view text, const std::string& path) {
    return std::max({Dialect(text, '\t', path), Dialect(text, ';', path), Dialect(text, ',', path)},
                    [](const Dialect& a, const Dialect& b) { return a.agreeing < b.agreeing; });
}

/// A number that would not name a column, as "25%" or "7 days" might.
std::optional<double> parse_amount(std::string_view cell) {
    const std::optional<WrittenNumber> number = WrittenNumber::parse(cell);
    if (!number || (!number->unit.empty() && !is_currency(number->unit))) {
        return std::nullopt;
    }
    return number->by_point ? number->by_point : number->by_comma;
}

std::string loose_name(std::string_view name) {
    std::string loose = caseless_name(name);
    std::erase_if(loose, [](char byte) { return byte == ' ' || byte == '_' || byte == '-'; });
    return loose;
}

}  // namespace

Table::Table(const std::string& path) : Table(path, read_file(path)) {}

Table::Table(std::string path, std::string bytes) : path_(std::move(path)) {
    constexpr Index most_columns = 1'000'000;
    const std::string text = require_text(std::move(bytes), path_, "table");
    const Dialect dialect = find_dialect(text, path_);
    RecordReader reader(text, dialect.separator, path_);
    Record record;
    while (names_.empty() && reader.next(record)) {
        if (!dialect.is_title(record)) {
            names_ = record;
        }
    }
    while (!names_.empty() && names_.back().empty()) {
        names_.pop_back();
    }
    if (columns() > most_columns) {
        fail("{} has more than {} columns; save such data as arrays", path_, most_columns);
    }
    for (Index column = 0; column < columns(); ++column) {
        if (!names_[column].empty()) {
            by_loose_name_[loose_name(names_[column])].push_back(column);
        }
    }
    separator_ = dialect.separator;
    number_styles_.resize(names_.size());
    date_styles_.resize(names_.size());
    text_.reserve(text.size());
    while (reader.next(record)) {
        add_row(record, reader.line());
    }
    if (rows() == 0) {
        fail("{} has no rows; a table is a line of names, and then a line for each row", path_);
    }
    settle_numbers();
    require_header();
    reject_footer();
}

void Table::add_row(const Record& cells, Index line) {
    if (std::ssize(cells) < columns() ||
        std::any_of(cells.begin() + columns(), cells.end(), is_filled)) {
        fail("{}:{}: this row has {}, but the header names {}{}", path_, line,
             count_of(std::ssize(cells), "cell"), count_of(columns(), "column"),
             std::ssize(cells) > columns() ? "; a cell that holds the separator needs quotes" : "");
    }
    if (std::equal(names_.begin(), names_.end(), cells.begin())) {
        fail("{}:{}: this row repeats the header; remove it, or add a header if there is none",
             path_, line);
    }
    for (Index column = 0; column < columns(); ++column) {
        text_ += cells[column];
        starts_.push_back(std::ssize(text_));
        if (!number_styles_[column].see(cells[column])) {
            date_styles_[column].see(cells[column]);
        }
    }
    lines_.push_back(line);
}

void Table::settle_numbers() {
    DecimalMarks file;
    for (const NumberStyle& style : number_styles_) {
        file.has_points = file.has_points || style.marks().has_points;
        file.has_commas = file.has_commas || style.marks().has_commas;
    }
    for (NumberStyle& style : number_styles_) {
        style.settle(separator_, file);
    }
}

bool Table::has_value(Index column, std::string_view value, Index first_rows) const {
    for (Index row = 0; row < first_rows; ++row) {
        if (cell(row, column) == value) {
            return true;
        }
    }
    return false;
}

/// The first line is data if it has a number wherever the second has, or if each of its words
/// recurs below. But numbers that rise in even steps, such as years or wavelengths, are names.
void Table::require_header() const {
    std::vector<double> numbers;
    for (Index column = 0; column < columns(); ++column) {
        if (const std::optional<double> number = parse_amount(names_[column])) {
            numbers.push_back(*number);
        } else if (parse_amount(cell(0, column)) && !is_missing(names_[column])) {
            return;
        }
    }
    const auto breaks_step = [&](double a, double b) {
        return b <= a || b - a != numbers[1] - numbers[0];
    };
    const bool rise_evenly =
        numbers.size() > 2 &&
        std::adjacent_find(numbers.begin(), numbers.end(), breaks_step) == numbers.end();
    bool all_recur = numbers.empty();
    for (Index column = 0; all_recur && column < columns(); ++column) {
        all_recur = has_value(column, names_[column], rows());
    }
    if (all_recur || (!numbers.empty() && !rise_evenly)) {
        fail(
            "{} seems to have no header; its first line should name every column, with words such "
            "as x1 rather than numbers",
            path_);
    }
}

/// A spreadsheet's sums, or a note such as its source, would pass for one more sample.
void Table::reject_footer() const {
    const Index last = rows() - 1;
    const std::string_view first_cell = cell(last, 0);
    const std::string label = loose_name(first_cell);
    const bool is_total = label == "total" || label == "totals" || label == "grandtotal";
    const bool stands_alone = columns() > 2 && starts_[last * columns() + 1] == starts_.back();
    const bool is_note = stands_alone && !number(last, 0);
    if (last > 0 && (is_total || is_note) && !has_value(0, first_cell, last)) {
        fail("{}:{}: this row seems to hold {}; remove it", path_, lines_[last],
             is_total ? "totals" : "a note");
    }
}

std::optional<Index> Table::find(std::string_view name) const {
    const auto alike = by_loose_name_.find(loose_name(name));
    if (alike == by_loose_name_.end()) {
        return std::nullopt;
    }
    std::vector<Index> found = alike->second;
    const auto differs = [&](Index column) {
        return names_[column] != name;
    };
    if (!std::all_of(found.begin(), found.end(), differs)) {
        std::erase_if(found, differs);
    }
    if (found.size() > 1) {
        fail("{}: columns {} and {} are both named \"{}\"; rename one", path_, found[0] + 1,
             found[1] + 1, name);
    }
    return found[0];
}

std::string_view Table::cell(Index row, Index column) const {
    const Index at = row * columns() + column;
    return std::string_view(text_).substr(starts_[at], starts_[at + 1] - starts_[at]);
}

std::string Table::describe_cell(Index row, Index column) const {
    constexpr size_t longest_shown = 60;
    const std::string_view text = cell(row, column);
    const bool is_fit_to_show =
        text.size() <= longest_shown &&
        std::none_of(text.begin(), text.end(), [](unsigned char byte) { return byte < ' '; });
    return fmt::format("{}:{}: \"{}\" in the column \"{}\"", path_, lines_[row],
                       is_fit_to_show ? std::string(text) : excerpt(text), names_[column]);
}

bool is_named_as_table(const std::string& path, bool needs_table) {
    return has_extension(path, {".csv", ".tsv"}) || (needs_table && has_extension(path, {".txt"}));
}

bool is_missing(std::string_view cell) {
    // Excel spells #N/A in the user's language.
    constexpr std::array<std::string_view, 14> marks{"",     "?",   "NA",   "N/A",  "n/a",
                                                     "#N/A", "#NV", "#N/D", "#N/B", "NaN",
                                                     "nan",  "NAN", "null", "NULL"};
    return contains(marks, cell) ||
           (cell.find("\u00a0") != std::string_view::npos && contains(marks, normal_name(cell)));
}

}  // namespace dusknet
