// Reading one table of labels.

#include "data/formats/label_table.h"

#include <cmath>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/spelling.h"
#include "base/text.h"
#include "data/formats/set_files.h"
#include "data/table/table_samples.h"
#include "image/codecs/image_formats.h"

namespace dusknet {
namespace {

/// Goes by most of its first rows, since a few files may be missing.
std::optional<Index> find_image_column(const Table& table,
                                       const std::function<bool(const std::string&)>& is_image) {
    const std::vector<Index> rows = indices_below(std::min<Index>(table.rows(), 100));
    const auto is_unnamed = [&](Index column) {
        return table.names()[column].empty() || table.names()[column].starts_with("Unnamed: ");
    };
    const Index first = table.columns() > 2 && is_unnamed(0) ? 1 : 0;  // after the index of pandas
    std::optional<Index> by_stem;
    for (Index column = 0; column < table.columns(); ++column) {
        const auto most_are = [&](const auto& test) {
            return 2 * std::ranges::count_if(
                           rows,
                           [&](Index row) { return test(std::string(table.cell(row, column))); }) >
                   std::ssize(rows);
        };
        if (most_are(format_by_name)) {
            return column;
        }
        by_stem = column == first && most_are(is_image) ? column : by_stem;
    }
    return by_stem;
}

/// Nothing if the cell says neither.
std::optional<bool> as_yes_or_no(std::string_view cell) {
    const std::string word = lower_case(cell);
    const double number = parse_plain_number(word).value_or(NAN);
    if (number == 1 || contains(Keys{"true", "yes", "y", "x"}, word)) {
        return true;
    }
    const bool is_no = number == 0 || number == -1 || contains(Keys{"false", "no", "n", ""}, word);
    return is_no ? std::optional(false) : std::nullopt;
}

std::optional<Index> find_any_column(const Table& table, Keys names) {
    for (const std::string_view name : names) {
        if (const std::optional<Index> column = table.find(name)) {
            return column;
        }
    }
    return std::nullopt;
}

std::optional<Index> find_split_column(const Table& table) {
    return find_any_column(table, {"is_valid", "split", "subset"});
}

std::optional<SplitRole> split_of_row(const Table& table, Index row, Index column) {
    const std::string cell(table.cell(row, column));
    if (table.find("is_valid") == column) {
        return as_yes_or_no(cell) == true ? SplitRole::validation : SplitRole::training;
    }
    return split_named_in(cell);
}

/// One that has the labels' names, or one for each class.
std::vector<Index> find_label_columns(const Table& table, Index images, const std::string& chosen) {
    if (!chosen.empty()) {
        return {require_column(table, chosen, "column= names")};
    }
    std::vector<Index> others = indices_below(table.columns());
    std::erase_if(others, [&](Index column) {
        return column == images || column == find_split_column(table) ||
               table.names()[column].empty();
    });
    const std::vector<Index> rows = table.all_rows();
    const auto is_flag = [&](Index column, Index row) {
        return as_yes_or_no(table.cell(row, column)).has_value();
    };
    std::vector<Index> flags = others;  // or mostly so
    std::erase_if(flags, [&](Index column) {
        return 2 * std::ranges::count_if(rows, std::bind_front(is_flag, column)) <= table.rows();
    });
    const std::optional<Index> named =
        find_any_column(table, {"label", "labels", "class", "classes", "class name", "tag", "tags",
                                "category", "categories", "target"});
    if (named && named != images && (flags.size() < 3 || flags != others)) {
        return {*named};
    }
    if (others.size() < 2) {
        return others;
    }
    if (flags.size() < 2) {
        fail("{} has several columns that could hold its labels; name one with {}", table.path(),
             spell_key("column=NAME"));
    }
    for (const Index column : flags) {
        if (const auto odd = std::ranges::find_if_not(rows, std::bind_front(is_flag, column));
            odd != rows.end()) {
            fail("{} must be 1 or 0, as the rest of its column is",
                 table.describe_cell(*odd, column));
        }
    }
    return flags;
}

/// Takes the lists and tuples that Python and NumPy print too.
std::vector<std::string_view> split_labels(std::string_view cell, char separator) {
    const bool is_list =
        (cell.starts_with('[') && cell.ends_with(']')) || cell.starts_with("('") || cell == "()";
    std::vector<std::string_view> labels;
    if (!is_list) {
        labels = split(cell, separator);
    } else if (const size_t quote = cell.find_first_of("'\""); quote == std::string::npos) {
        labels = split(cell.substr(1, cell.size() - 2), contains(cell, ',') ? ',' : ' ');
    } else {
        for (size_t first = quote; first != std::string::npos;) {
            const size_t last = std::min(cell.find(cell[first], first + 1), cell.size());
            labels.push_back(cell.substr(first + 1, last - first - 1));
            first = cell.find_first_of("'\"", last + 1);
        }
    }
    std::erase_if(labels, [](std::string_view name) {
        return contains(Keys{"", "NaN", "nan", "NULL"}, name);
    });
    return labels;
}

/// As in "Apple, healthy" and "Apple, scab": all have as many pieces, and no piece changes place.
bool are_compound_names(const std::set<std::string_view>& cells) {
    const size_t count = split(*cells.begin(), ',').size();
    std::map<std::string_view, size_t> places;
    return std::ranges::all_of(cells, [&](std::string_view cell) {
        const std::vector<std::string_view> pieces = split(cell, ',');
        size_t place = 0;
        return pieces.size() == count && cell.find(", ") != std::string::npos &&
               std::ranges::all_of(pieces, [&](std::string_view piece) {
                   ++place;
                   return places.try_emplace(piece, place).first->second == place;
               });
    });
}

/// Open Images has a row of confidence 0 for a label that is known to be absent.
void add_labels_in_cell(const Table& table, Index row, Index column, char separator,
                        std::set<std::string>& labels) {
    if (const auto sure = table.find("confidence");
        sure && parse_plain_number(table.cell(row, *sure)) == 0) {
        return;
    }
    const std::vector<std::string_view> names = split_labels(table.cell(row, column), separator);
    if (names.size() > 2 &&
        std::ranges::all_of(names, [](auto name) { return name == "0" || name == "1"; })) {
        fail("{} lists ones and zeros; give each class a column, or list the names",
             table.describe_cell(row, column));
    }
    for (const std::string_view name : names) {
        labels.insert(as_class_name(name, table.path()));
    }
}

/// What parts the labels within a cell, or 0. A name such as "tench, Tinca tinca" stays whole, so a
/// mark counts only if some piece comes again in another cell. Many names share a word, so for
/// spaces, a piece must also stand alone, and there must be no more pieces than different cells.
char find_label_separator(const Table& table, Index column) {
    std::set<std::string_view> cells;
    for (Index row = 0; row < table.rows(); ++row) {
        cells.insert(table.cell(row, column));
    }
    for (const char separator : {';', '|', ',', ' '}) {
        std::map<std::string_view, Index> uses;
        for (const std::string_view cell : cells) {
            for (const std::string_view piece : split(cell, separator)) {
                ++uses[piece];
            }
        }
        const bool recombine = std::ranges::any_of(uses, [&](const auto& use) {
            return use.second > 1 && (separator != ' ' || cells.contains(use.first));
        });
        if (recombine && (separator != ' ' || uses.size() < cells.size()) &&
            (separator != ',' || !are_compound_names(cells))) {
            return separator;
        }
    }
    return 0;
}

}  // namespace

std::optional<LabelTable> read_label_table(
    const Table& table, const std::string& column,
    const std::function<bool(const std::string&)>& is_image) {
    const std::optional<Index> images = find_image_column(table, is_image);
    const std::vector<Index> columns =
        images ? find_label_columns(table, *images, column) : std::vector<Index>{};
    if (columns.empty()) {
        return std::nullopt;
    }
    if (format_by_name(table.names()[*images]) != nullptr) {
        fail("{} begins with an image; give it a first line of headings, such as filename,label",
             table.path());
    }
    const bool has_flags = columns.size() > 1;
    const char separator = has_flags ? '\0' : find_label_separator(table, columns[0]);
    LabelTable result{table.path()};
    for (size_t i = 0; has_flags && i < columns.size(); ++i) {
        result.classes.push_back(as_class_name(table.names()[columns[i]], table.path()));
    }
    std::map<std::string_view, std::set<std::string>> by_image;
    std::map<std::string_view, std::optional<SplitRole>> splits;
    const std::optional<Index> split_column = find_split_column(table);
    for (Index row = 0; row < table.rows(); ++row) {
        std::set<std::string>& labels = by_image[table.cell(row, *images)];
        for (size_t i = 0; has_flags && i < columns.size(); ++i) {
            if (as_yes_or_no(table.cell(row, columns[i])) == true) {
                labels.insert(result.classes[i]);
            }
        }
        if (!has_flags) {
            add_labels_in_cell(table, row, columns[0], separator, labels);
        }
        if (split_column) {
            splits[table.cell(row, *images)] = split_of_row(table, row, *split_column);
        }
    }
    std::set<std::string> used;
    for (const auto& [image, labels] : by_image) {
        result.images.push_back(
            {std::string(image), {labels.begin(), labels.end()}, splits[image]});
        used.insert(labels.begin(), labels.end());
    }
    if (!has_flags) {
        result.classes.assign(used.begin(), used.end());
    }
    return result;
}

}  // namespace dusknet
