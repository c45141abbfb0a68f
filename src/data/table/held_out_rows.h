#pragma once

#include "data/table/columns.h"

namespace dusknet {

/// The rows of a table that train, and those that validate.
struct RowSplit {
    std::vector<Index> train;
    std::vector<Index> valid;
};

/// Picks a tenth by their content, so that a row stays on its side when others are added or sorted,
/// or when its cells are spelt another way. `trained` is the model's encoding, if it has one yet.
RowSplit hold_out_rows(const Table& table, const std::vector<Index>& rows, const Encoding& trained);

}  // namespace dusknet
