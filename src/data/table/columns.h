#pragma once

// How a table's columns become numbers for a network, and how the training rows settle that.

#include <span>

#include "base/warn.h"
#include "data/table/csv.h"

namespace dusknet {

/// A column of numbers or dates is one input, (number - mean) / deviation. A column of text is an
/// input for each category, which is 1 for the row's own and 0 for the others.
struct ColumnEncoding {
    std::string name;
    double mean = 0;
    double deviation = 1;

    /// None for numbers. An input's commonest comes first, and stands in for missing cells.
    std::vector<std::string> categories{};

    std::string unit{};                // that the numbers were written with, such as $ or %
    std::optional<DateOrder> dates{};  // if they are dates: the order that those were written in

    bool holds_numbers() const {
        return categories.empty();
    }

    Index width() const {
        return holds_numbers() ? 1 : std::ssize(categories);
    }

    /// From a network's output back to the column's own units.
    double restore(float output) const {
        return output * deviation + mean;
    }

    bool operator==(const ColumnEncoding&) const = default;
};

/// What the spellings of one category share: "Male" and "male", or "1" and "1.0", but not "1.1" and
/// "1.10", or "7" and "007". Single letters keep their case.
std::string category_key(std::string_view cell);

/// Some rows of one column.
struct ColumnCells {
    const Table& table;
    Index column;
    std::span<const Index> rows;
};

/// Whether NA is a category there and not a missing cell, as it is beside EU and AS.
bool is_na_a_code(const ColumnCells& cells);

/// Takes the cells as numbers, dates or text, whichever they are. Gives nothing, and warns, for a
/// column that there is nothing to learn from, such as an id.
std::optional<ColumnEncoding> fit_input(const ColumnCells& cells, const Warn& warn);

/// Throws if any cell is a word.
ColumnEncoding fit_numbers(const ColumnCells& cells);

/// The categories are in order: numbers by value, and then words.
ColumnEncoding fit_classes(const ColumnCells& cells, const Warn& warn);

}  // namespace dusknet
