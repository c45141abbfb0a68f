#pragma once

// CSV and TSV files, as spreadsheets and people write them.

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/index.h"
#include "base/lists.h"
#include "data/table/dates.h"
#include "data/table/numbers.h"

namespace dusknet {

/// A file's header and cells, as text without quotes or surrounding spaces.
class Table {
public:
    /// Finds the separator, and passes over empty rows and any title above the header. Throws
    /// unless there are rows, each with a cell for each name.
    explicit Table(const std::string& path);

    /// Of bytes in memory, which messages call `path`.
    Table(std::string path, std::string bytes);

    const std::string& path() const {
        return path_;
    }

    char separator() const {
        return separator_;
    }

    /// One for each column. A name may be empty.
    const std::vector<std::string>& names() const {
        return names_;
    }

    Index columns() const {
        return std::ssize(names_);
    }

    Index rows() const {
        return std::ssize(lines_);
    }
    std::vector<Index> all_rows() const {
        return indices_below(rows());
    }

    /// The column of this name; or else the only one whose name differs from it just in case,
    /// Unicode form, spaces, underscores and hyphens. Throws if there are several.
    std::optional<Index> find(std::string_view name) const;

    std::string_view cell(Index row, Index column) const;

    const NumberStyle& number_style(Index column) const {
        return number_styles_[column];
    }

    const DateStyle& date_style(Index column) const {
        return date_styles_[column];
    }

    /// The cell as a number, if it is one.
    std::optional<CellNumber> number(Index row, Index column) const {
        return number_styles_[column].read(cell(row, column));
    }

    /// For the start of a message: `a.csv:7: "abc" in the column "age"`.
    std::string describe_cell(Index row, Index column) const;

private:
    void add_row(const std::vector<std::string>& cells, Index line);
    void settle_numbers();
    bool has_value(Index column, std::string_view value, Index first_rows) const;
    void require_header() const;
    void reject_footer() const;

    std::string path_;
    char separator_ = ',';
    std::vector<std::string> names_;
    std::string text_;              // all cells, row by row, with nothing between them
    std::vector<Index> starts_{0};  // of each cell in text_, and then the end
    std::vector<Index> lines_;      // of each row in the file
    std::vector<NumberStyle> number_styles_;
    std::vector<DateStyle> date_styles_;
    std::unordered_map<std::string, std::vector<Index>> by_loose_name_;  // the columns
};

/// Whether the name ends with .csv or .tsv. Where only a table will do, so does .txt, under which
/// Excel saves tables with tabs.
bool is_named_as_table(const std::string& path, bool needs_table = false);

/// Whether a cell is empty, or one of the usual marks for no value, such as NA.
bool is_missing(std::string_view cell);

}  // namespace dusknet
