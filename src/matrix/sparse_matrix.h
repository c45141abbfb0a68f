#pragma once

#include "compute/sparse_view.h"
#include "matrix/matrix.h"

namespace dusknet DUSKNET_PUBLIC {

/// A float32 matrix in compressed sparse rows, on the CPU. Unlike a Matrix, it owns its cells, and
/// copying it copies them. It may have up to 2^31 - 1 rows and as many columns.
class SparseMatrix {
public:
    struct Entry {
        Index row;
        Index column;
        float value;
    };

    /// Makes a matrix of zeros, which stores no cells.
    explicit SparseMatrix(Index rows = 0, Index columns = 0);

    /// Takes the three arrays of the format, and checks them. Row i has the columns and values from
    /// index row_starts[i] up to row_starts[i + 1]. Columns must rise within each row.
    SparseMatrix(Index rows, Index columns, std::vector<Index> row_starts,
                 std::vector<SparseIndex> column_indices, std::vector<float> values);

    /// Takes entries in any order. Entries for the same cell add up.
    static SparseMatrix from_entries(Index rows, Index columns, std::vector<Entry> entries);

    /// Stores the cells that are not zero.
    static SparseMatrix from_dense(const Matrix& dense);

    /// Like the constructor, without its checks.
    static SparseMatrix from_valid_arrays(Index rows, Index columns, std::vector<Index> row_starts,
                                          std::vector<SparseIndex> column_indices,
                                          std::vector<float> values);

    Index rows() const {
        return std::ssize(row_starts_) - 1;
    }

    Index columns() const {
        return columns_;
    }

    /// The number of stored cells, some of which may hold zero.
    Index nonzeros() const {
        return std::ssize(values_);
    }

    std::span<const Index> row_starts() const {
        return row_starts_;
    }

    std::span<const SparseIndex> column_indices() const {
        return column_indices_;
    }

    std::span<const float> values() const {
        return values_;
    }

    std::span<float> values() {
        return values_;
    }

    SparseView view() const {
        return {rows(), columns_, row_starts_.data(), column_indices_.data(), values_.data()};
    }

    float get(Index i, Index j) const;
    Matrix to_dense() const;
    SparseMatrix transposed() const;

private:
    Index columns_;
    std::vector<Index> row_starts_;
    std::vector<SparseIndex> column_indices_;
    std::vector<float> values_;
};

/// Collects the rows of a SparseMatrix in order.
struct SparseBuilder {
    std::vector<Index> row_starts{0};
    std::vector<SparseIndex> column_indices;
    std::vector<float> values;

    /// Columns must rise within a row.
    void add(Index column, float value) {
        column_indices.push_back(static_cast<SparseIndex>(column));
        values.push_back(value);
    }

    void add(SparseRow cells) {
        column_indices.insert(column_indices.end(), cells.columns, cells.columns + cells.size);
        values.insert(values.end(), cells.values, cells.values + cells.size);
    }

    void end_row() {
        row_starts.push_back(std::ssize(values));
    }

    SparseMatrix finish(Index columns) && {
        const Index rows = std::ssize(row_starts) - 1;
        return {rows, columns, std::move(row_starts), std::move(column_indices), std::move(values)};
    }
};

}  // namespace DUSKNET_PUBLIC
