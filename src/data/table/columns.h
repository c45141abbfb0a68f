#pragma once

// How the training rows settle each column's encoding.

#include <span>

#include "base/warn.h"
#include "data/table/csv.h"

namespace dusknet {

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
