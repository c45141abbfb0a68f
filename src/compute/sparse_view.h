#pragma once

#include <cstdint>

#include "base/index.h"

namespace dusknet DUSKNET_PUBLIC {

/// A column's number in a sparse matrix. It is narrow because products spend their time reading it.
using SparseIndex = std::int32_t;

/// The stored cells of one row, by rising column.
struct SparseRow {
    const SparseIndex* columns = nullptr;
    const float* values = nullptr;
    Index size = 0;

    /// The row's values in a range of columns.
    SparseRow within(Range range) const {
        const SparseIndex* first = std::lower_bound(columns, columns + size, range.begin);
        const SparseIndex* end = std::lower_bound(first, columns + size, range.end);
        return {first, values + (first - columns), end - first};
    }
};

/// A matrix in compressed sparse rows, in host memory that belongs to someone else.
struct SparseView {
    Index rows = 0;
    Index columns = 0;
    const Index* row_starts = nullptr;
    const SparseIndex* column_indices = nullptr;
    const float* values = nullptr;
    const Index* chosen = nullptr;  // if given, row i is the stored row chosen[i]

    SparseRow row(Index i) const {
        const Index stored = chosen != nullptr ? chosen[i] : i;
        const Index start = row_starts[stored];
        return {column_indices + start, values + start, row_starts[stored + 1] - start};
    }

    SparseView row_slice(Index first, Index count) const {
        SparseView slice = *this;
        slice.rows = count;
        (chosen != nullptr ? slice.chosen : slice.row_starts) += first;
        return slice;
    }

    /// The stored cells in the rows before row `i`. With `chosen` that takes a loop.
    Index cells_before(Index i) const {
        Index cells = chosen != nullptr ? 0 : row_starts[i] - row_starts[0];
        for (Index before = 0; chosen != nullptr && before < i; ++before) {
            cells += row(before).size;
        }
        return cells;
    }
};

}  // namespace DUSKNET_PUBLIC
