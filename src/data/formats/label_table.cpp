// Reading one table of labels.

#include "data/formats/label_table.h"

#include <map>
#include <set>

#include "base/fail.h"
#include "base/spelling.h"
#include "base/text.h"
#include "data/formats/set_files.h"
#include "data/table/table_samples.h"
#include "image/image_formats.h"

namespace dusknet {
namespace {

/// Goes by most of its first rows, since a few files may be missing.
std::optional<Index> find_image_column(const Table& table,
                                       const std::function<bool(const std::string&)>& is_image) {
    const std::vector<Index> rows = indices_below(std::min<Index>(table.rows(), 100));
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
        by_stem = column == 0 && most_are(is_image) ? column : by_stem;
    }
    return by_stem;
}

/// Nothing if the cell says neither.
std::optional<bool> as_yes_or_no(std::string_view cell) {
    const std::string word = lower_case(cell);
    const std::optional<double> number = parse_plain_number(word);
    if (number == 1 || contains(Keys{"true", "yes", "x"}, word)) {
        return true;
    }
    const bool is_no = number == 0 || number == -1 || contains(Keys{"false", "no", ""}, word);
    return is_no ? std::optional(false) : std::nullopt;
}

/// One that has the labels' names, or one for each class.
std::vector<Index> find_label_columns(const Table& table, Index images, const std::string& chosen) {
    if (!chosen.empty()) {
        return {require_column(table, chosen, "column= names")};
    }
    for (const std::string_view name : {"label", "labels", "class", "classes", "class name", "tag",
                                        "tags", "category", "categories", "target"}) {
        if (const std::optional<Index> column = table.find(name); column && column != images) {
            return {*column};
        }
    }
    std::vector<Index> others = indices_below(table.columns());
    std::erase_if(others,
                  [&](Index column) { return column == images || table.names()[column].empty(); });
    const std::vector<Index> rows = table.all_rows();
    std::vector<Index> flags;
    for (const Index column : others) {
        const auto is_flag = [&](Index row) {
            return as_yes_or_no(table.cell(row, column)).has_value();
        };
        const auto odd = std::ranges::find_if_not(rows, is_flag);
        if (odd == rows.end()) {
            flags.push_back(column);
        } else if (others.size() > 1 &&
                   10 * std::ranges::count_if(rows, is_flag) > 9 * table.rows()) {
            fail("{} must be 1 or 0, as the rest of its column is",
                 table.describe_cell(*odd, column));
        }
    }
    if (others.size() > 1 && flags.size() < 2) {
        fail("{} has several columns that could hold its labels; name one with {}", table.path(),
             spell_key("column=NAME"));
    }
    return others.size() > 1 ? flags : others;
}

/// Takes Python's lists too.
std::vector<std::string_view> split_labels(std::string_view cell, char separator) {
    const bool is_list = cell.starts_with('[') && cell.ends_with(']');
    std::vector<std::string_view> labels =
        is_list ? split(cell.substr(1, cell.size() - 2), ',') : split(cell, separator);
    for (std::string_view& label : labels) {
        if (is_list && label.size() > 1 && (label[0] == '\'' || label[0] == '"')) {
            label = label.substr(1, label.size() - 2);
        }
    }
    std::erase(labels, "");
    return labels;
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
        if (recombine && (separator != ' ' || uses.size() < cells.size())) {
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
    const bool has_flags = columns.size() > 1;
    const char separator = has_flags ? '\0' : find_label_separator(table, columns[0]);
    LabelTable result{table.path()};
    for (size_t i = 0; has_flags && i < columns.size(); ++i) {
        result.classes.push_back(as_class_name(table.names()[columns[i]], table.path()));
    }
    std::map<std::string_view, std::set<std::string>> by_image;
    for (Index row = 0; row < table.rows(); ++row) {
        std::set<std::string>& labels = by_image[table.cell(row, *images)];
        for (size_t i = 0; has_flags && i < columns.size(); ++i) {
            if (as_yes_or_no(table.cell(row, columns[i])) == true) {
                labels.insert(result.classes[i]);
            }
        }
        if (!has_flags) {
            for (const std::string_view name :
                 split_labels(table.cell(row, columns[0]), separator)) {
                labels.insert(as_class_name(name, table.path()));
            }
        }
    }
    std::set<std::string> used;
    for (const auto& [image, labels] : by_image) {
        result.images.push_back({std::string(image), {labels.begin(), labels.end()}});
        used.insert(labels.begin(), labels.end());
    }
    if (!has_flags) {
        result.classes.assign(used.begin(), used.end());
    }
    return result;
}

}  // namespace dusknet
