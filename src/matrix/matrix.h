#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compute/buffer.h"

namespace dusknet DUSKNET_PUBLIC {

/// A dense float32 matrix on some device. Its elements are called cells.
///
/// A Matrix is a handle. Copies of it and views of it share its cells, which live until the last of
/// them is gone, and `const` protects the handle and not the cells. clone() makes new cells.
class Matrix {
public:
    /// Makes a null handle. A function that is given one as its target allocates a new matrix.
    Matrix() = default;

    Matrix(const Matrix&) = default;
    Matrix(Matrix&&) = default;

    /// Assignment rebinds the handle and copies no cells. `a.row(0) = b` would therefore do
    /// nothing, so it does not compile. Use copy() for that.
    Matrix& operator=(const Matrix&) & = default;
    Matrix& operator=(Matrix&&) & = default;

    /// Makes a row-major matrix of zeros.
    explicit Matrix(Index rows, Index columns, Device& device = host());

    static Matrix from_rows(std::initializer_list<std::initializer_list<float>> rows,
                            Device& device = host());

    /// Makes a matrix without clearing its cells, for a caller that is about to write them all.
    static Matrix uninitialized(Index rows, Index columns, Device& device = host());

    /// Uses the caller's row-major memory, which is on `device` and must outlive all views of it.
    /// Rows are `row_stride` floats apart; 0 means `columns`.
    static Matrix wrap(float* cells, Index rows, Index columns, Index row_stride = 0,
                       Device& device = host());

    explicit operator bool() const {
        return buffer_ != nullptr;
    }

    Index rows() const {
        return rows_;
    }

    Index columns() const {
        return columns_;
    }

    Index size() const {
        return rows_ * columns_;
    }

    Device& device() const {
        return *device_;
    }

    /// The shape as text, such as "3x4".
    std::string shape_text() const;

    // Views, which copy nothing.
    Matrix block(Index first_row, Index first_column, Index rows, Index columns) const;
    Matrix row_slice(Index first, Index count) const;
    Matrix column_slice(Index first, Index count) const;
    Matrix row(Index i) const;
    Matrix column(Index j) const;
    Matrix transposed() const;

    /// Returns a view of the same cells in another shape. The matrix must be row-major and
    /// contiguous.
    Matrix reshaped(Index rows, Index columns) const;

    // New matrices, row-major and without gaps.
    Matrix clone() const;
    Matrix to(Device& device) const;
    Matrix resized(Index rows, Index columns) const;  // keeps the top left, and adds zeros
    Matrix tiled(Index times_down, Index times_across) const;

    float get(Index i, Index j) const;
    void set(Index i, Index j, float value) const;

    /// These get and set all cells, in row-major order. For one row or column, call them on row(i)
    /// or column(j).
    std::vector<float> values() const;
    void set_values(std::span<const float> values) const;

    // The layout, for passing the cells to other code.

    /// The first cell, in the memory of device().
    float* data() const;

    /// The memory from the first cell to the last, gaps included. It is for Dusknet's own ops.
    Span span() const;

    /// Whether the cells are column-major, as in the transposed() view of a row-major matrix.
    bool is_transposed() const {
        return transposed_;
    }

    /// The distance in floats between rows, or between columns if is_transposed(), as in BLAS.
    Index leading_dimension() const {
        return leading_;
    }

    /// Cell (i, j) is at data()[i * row_step() + j * column_step()].
    Index row_step() const {
        return transposed_ ? 1 : leading_;
    }

    Index column_step() const {
        return transposed_ ? leading_ : 1;
    }

private:
    Matrix(std::shared_ptr<Buffer> buffer, Device& device, Index rows, Index columns,
           Index leading);

    std::shared_ptr<Buffer> buffer_;
    Device* device_ = &host();
    Index offset_ = 0;
    Index rows_ = 0;
    Index columns_ = 0;
    Index leading_ = 1;
    bool transposed_ = false;
};

}  // namespace DUSKNET_PUBLIC
