#pragma once

// The value of a cell that must hold a number or a date, and the errors where that is in doubt.

#include "data/table/columns.h"

namespace dusknet {

/// Throws unless the cell is a number, with only one reading, in the unit of its column.
double require_number(const Table& table, Index row, Index column);

/// Throws unless the cell is a date with only one reading. Gives days since the start of 1970.
double require_date(const Table& table, Index row, Index column);

/// A number or date for a model, which settles some doubts by what it was trained on. Throws if the
/// cell may be in other units. `trained` is one of the columns of `encoding`.
double require_value(const Table& table, Index row, Index column, const ColumnEncoding& trained,
                     const Encoding& encoding);

}  // namespace dusknet
