#include "matrix/sparse_matrix.h"

#include <limits>
#include <numeric>

#include "base/fail.h"
#include "matrix/operands.h"

namespace dusknet {
namespace {

void check_sparse_size(Index rows, Index columns) {
    constexpr Index most = std::numeric_limits<SparseIndex>::max();
    if (std::min(rows, columns) < 0 || std::max(rows, columns) > most) {
        fail("a sparse matrix cannot be {}x{}; each side can be from 0 to {}", rows, columns, most);
    }
}

void check_cell(Index i, Index j, Index rows, Index columns) {
    if (i < 0 || i >= rows || j < 0 || j >= columns) {
        fail("row {}, column {} is not within a {}x{} matrix", i, j, rows, columns);
    }
}

}  // namespace

SparseMatrix::SparseMatrix(Index rows, Index columns) : columns_(columns) {
    check_sparse_size(rows, columns);
    row_starts_.resize(rows + 1);
}

SparseMatrix SparseMatrix::from_valid_arrays(Index rows, Index columns,
                                             std::vector<Index> row_starts,
                                             std::vector<SparseIndex> column_indices,
                                             std::vector<float> values) {
    check_sparse_size(rows, columns);
    SparseMatrix matrix(0, columns);
    matrix.row_starts_ = std::move(row_starts);
    matrix.column_indices_ = std::move(column_indices);
    matrix.values_ = std::move(values);
    return matrix;
}

SparseMatrix::SparseMatrix(Index rows, Index columns, std::vector<Index> row_starts,
                           std::vector<SparseIndex> column_indices, std::vector<float> values)
    : SparseMatrix(from_valid_arrays(rows, columns, std::move(row_starts),
                                     std::move(column_indices), std::move(values))) {
    if (this->rows() != rows || row_starts_.front() != 0 || row_starts_.back() != nonzeros() ||
        std::ssize(column_indices_) != nonzeros() ||
        !std::is_sorted(row_starts_.begin(), row_starts_.end())) {
        fail(
            "a sparse matrix of {} rows needs {} row starts that rise from 0 to its {} values, and "
            "a column for each value",
            rows, rows + 1, nonzeros());
    }
    for (Index i = 0; i < rows; ++i) {
        const SparseRow row = view().row(i);
        for (Index k = 0; k < row.size; ++k) {
            check_cell(i, row.columns[k], rows, columns);
            if (k > 0 && row.columns[k] <= row.columns[k - 1]) {
                fail("in row {} of a sparse matrix, column {} follows column {}; they must rise", i,
                     row.columns[k], row.columns[k - 1]);
            }
        }
    }
}

SparseMatrix SparseMatrix::from_entries(Index rows, Index columns, std::vector<Entry> entries) {
    SparseMatrix matrix(rows, columns);
    const auto cell = [](const Entry& entry) {
        return std::pair(entry.row, entry.column);
    };
    std::ranges::stable_sort(entries, {}, cell);
    for (size_t k = 0; k < entries.size(); ++k) {
        const auto [i, j, value] = entries[k];
        check_cell(i, j, rows, columns);
        if (k > 0 && cell(entries[k]) == cell(entries[k - 1])) {
            matrix.values_.back() += value;
        } else {
            matrix.column_indices_.push_back(static_cast<SparseIndex>(j));
            matrix.values_.push_back(value);
            ++matrix.row_starts_[i + 1];
        }
    }
    std::partial_sum(matrix.row_starts_.begin(), matrix.row_starts_.end(),
                     matrix.row_starts_.begin());
    return matrix;
}

SparseMatrix SparseMatrix::from_dense(const Matrix& dense) {
    check_sparse_size(dense.rows(), dense.columns());
    detail::require_same_device("from_dense", dense, host());
    const float* cells = dense.span().read();
    SparseBuilder builder;
    for (Index i = 0; i < dense.rows(); ++i) {
        for (Index j = 0; j < dense.columns(); ++j) {
            if (const float value = cells[i * dense.row_step() + j * dense.column_step()];
                value != 0) {
                builder.add(j, value);
            }
        }
        builder.end_row();
    }
    return std::move(builder).finish(dense.columns());
}

float SparseMatrix::get(Index i, Index j) const {
    check_cell(i, j, rows(), columns_);
    const SparseRow cell = view().row(i).within({j, j + 1});
    return cell.size > 0 ? cell.values[0] : 0;
}

Matrix SparseMatrix::to_dense() const {
    Matrix dense(rows(), columns_);
    float* cells = dense.data();
    for (Index i = 0; i < rows(); ++i) {
        for (Index k = row_starts_[i]; k < row_starts_[i + 1]; ++k) {
            cells[i * columns_ + column_indices_[k]] = values_[k];
        }
    }
    return dense;
}

SparseMatrix SparseMatrix::transposed() const {
    SparseMatrix turned(columns_, rows());
    for (const SparseIndex j : column_indices_) {
        ++turned.row_starts_[j + 1];
    }
    std::partial_sum(turned.row_starts_.begin(), turned.row_starts_.end(),
                     turned.row_starts_.begin());
    turned.column_indices_.resize(values_.size());
    turned.values_.resize(values_.size());
    std::vector<Index> next = turned.row_starts_;
    for (Index i = 0; i < rows(); ++i) {
        for (Index k = row_starts_[i]; k < row_starts_[i + 1]; ++k) {
            const Index at = next[column_indices_[k]]++;
            turned.column_indices_[at] = static_cast<SparseIndex>(i);
            turned.values_[at] = values_[k];
        }
    }
    return turned;
}

}  // namespace dusknet
