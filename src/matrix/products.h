#pragma once

// Matrix products. Each picks its kernel and its threads by shape and density. Those with only
// dense operands run on any device, except for gram_times and the two after it. The rest run on the
// CPU. X' is the transpose of X, and .* is the elementwise product.

#include "matrix/sparse_matrix.h"

namespace dusknet DUSKNET_PUBLIC {

/// C = alpha * A * B + beta * C. Returns C, or a new matrix if there is none. With beta = 0, C is
/// not read. C may overlap A or B.
Matrix multiply(const Matrix& a, const Matrix& b, const Matrix& c = {}, float alpha = 1,
                float beta = 0);
Matrix multiply(const SparseMatrix& a, const Matrix& b, const Matrix& c = {}, float alpha = 1,
                float beta = 0);
Matrix multiply(const Matrix& a, const SparseMatrix& b, const Matrix& c = {}, float alpha = 1,
                float beta = 0);

/// Sums that come to exactly zero are not stored.
SparseMatrix multiply(const SparseMatrix& a, const SparseMatrix& b);

/// X'X and XX'. One triangle is computed and then mirrored, so the result is exactly symmetric.
Matrix column_gram(const Matrix& x);
Matrix row_gram(const Matrix& x);
SparseMatrix column_gram(const SparseMatrix& x);
SparseMatrix row_gram(const SparseMatrix& x);

// These multiply by X and then by its transpose, but read X from memory only once. v, w, y and the
// result are column vectors.

/// X'(Xv)
Matrix gram_times(const Matrix& x, const Matrix& v);
Matrix gram_times(const SparseMatrix& x, const Matrix& v);

/// X'(w .* Xv)
Matrix weighted_gram_times(const Matrix& x, const Matrix& w, const Matrix& v);
Matrix weighted_gram_times(const SparseMatrix& x, const Matrix& w, const Matrix& v);

/// X'(Xv - y)
Matrix least_squares_gradient(const Matrix& x, const Matrix& v, const Matrix& y);
Matrix least_squares_gradient(const SparseMatrix& x, const Matrix& v, const Matrix& y);

/// Row i of the result is row rows[i] of X. That permutes the rows, or picks some, or repeats them.
Matrix select_rows(const Matrix& x, const std::vector<Index>& rows);
SparseMatrix select_rows(const SparseMatrix& x, const std::vector<Index>& rows);

}  // namespace DUSKNET_PUBLIC
