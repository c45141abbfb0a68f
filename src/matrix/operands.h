#pragma once

// Checks that the matrix functions share. `function` names the caller in errors.

#include "compute/cpu/simd/sparse.h"
#include "compute/ops/cells.h"
#include "matrix/matrix.h"

namespace dusknet::detail {

/// The shape of a dense or sparse matrix, for checks and their messages.
struct Extent {
    Index rows;
    Index columns;

    template <class AnyMatrix>
    static Extent of(const AnyMatrix& matrix) {
        return {matrix.rows(), matrix.columns()};
    }

    bool operator==(const Extent&) const = default;
};

/// Throws an error that names both shapes, unless they `fit`.
void require(bool fit, std::string_view function, Extent first, Extent second,
             std::string_view rule);

/// Returns `target`, after checking its shape and device. If it is null, returns a new,
/// uninitialized matrix.
Matrix target_or_new(std::string_view function, const Matrix& target, Extent shape, Device& device);

void require_same_device(std::string_view function, const Matrix& matrix, Device& device);

/// Whether two matrices on one device may have memory in common.
bool overlap(const Matrix& a, const Matrix& b);

/// Returns the matrix itself if each row is contiguous, or else a row-major copy. It must be on the
/// CPU.
Matrix row_major(std::string_view function, const Matrix& matrix);

/// The raw rows of a matrix that row_major() returned, for the CPU kernels.
inline cpu::DenseRows<const float> rows_to_read(const Matrix& matrix) {
    return {matrix.span().read(), matrix.row_step(), matrix.columns()};
}

inline cpu::DenseRows<float> rows_to_write(const Matrix& matrix) {
    return {matrix.data(), matrix.row_step(), matrix.columns()};
}

inline Strided strided(const Matrix& matrix) {
    return {matrix.span(), matrix.row_step(), matrix.column_step()};
}

}  // namespace dusknet::detail
