#pragma once

// Fused operators for matrix factorization, on the CPU. They work on the low-rank product P = UV',
// a matrix of data X and a matrix of weights W, all of one shape. A' is the transpose of A, and .*
// and ./ are elementwise.
//
// None of them forms P. If W is sparse, or X in an operator without W, P is computed only at the
// stored cells. Otherwise it is computed in tiles that fit the cache. A cell where W is zero always
// gives zero, whatever P and the function are there.

#include <functional>

#include "matrix/sparse_matrix.h"

namespace dusknet DUSKNET_PUBLIC {

/// P = UV'. U is rows x rank, and V is columns x rank.
struct Factors {
    Matrix u;
    Matrix v;
};

/// An argument that takes a dense or a sparse matrix. A temporary sparse matrix is moved in. Any
/// other is only pointed to, and must outlive this.
struct DenseOrSparse {
    Matrix dense;
    const SparseMatrix* sparse = nullptr;
    std::shared_ptr<const SparseMatrix> kept;

    DenseOrSparse(Matrix matrix) : dense(std::move(matrix)) {}
    DenseOrSparse(const SparseMatrix& matrix) : sparse(&matrix) {}
    DenseOrSparse(SparseMatrix&& matrix) : kept(std::make_shared<SparseMatrix>(std::move(matrix))) {
        sparse = kept.get();
    }

    Index rows() const {
        return sparse != nullptr ? sparse->rows() : dense.rows();
    }

    Index columns() const {
        return sparse != nullptr ? sparse->columns() : dense.columns();
    }
};

/// The sum of (X - P)^2. For a sparse X it is found by subtracting large sums, so its error is
/// about a millionth of the sum of P^2, even if the loss is much smaller than that.
double squared_loss(const DenseOrSparse& x, const Factors& p);

/// The sum of (X - P)^2 where X is not zero.
double observed_squared_loss(const DenseOrSparse& x, const Factors& p);

/// The sum of W .* (X - P)^2.
double weighted_squared_loss(const DenseOrSparse& w, const DenseOrSparse& x, const Factors& p);

/// The sum of (X - W .* P)^2.
double preweighted_squared_loss(const DenseOrSparse& w, const DenseOrSparse& x, const Factors& p);

/// The sum of W .* log(P + epsilon). It is not negated.
double weighted_cross_entropy(const DenseOrSparse& w, const Factors& p, float epsilon = 0);

/// A function of one cell of P. It must be safe to call from several threads at once.
using CellFunction = std::function<float(float)>;

enum class Sign { plus, minus };

// Each of the following returns a dense matrix for a dense W. For a sparse W, it returns a sparse
// matrix with the same stored cells.

/// W .* P
Matrix weighted_product(const Matrix& w, const Factors& p);
SparseMatrix weighted_product(const SparseMatrix& w, const Factors& p);

/// W .* logistic(P), or with Sign::minus W .* logistic(-P)
Matrix weighted_sigmoid(const Matrix& w, const Factors& p, Sign sign = Sign::plus);
SparseMatrix weighted_sigmoid(const SparseMatrix& w, const Factors& p, Sign sign = Sign::plus);

/// W .* log(logistic(P)), or with Sign::minus W .* log(logistic(-P))
Matrix weighted_log_sigmoid(const Matrix& w, const Factors& p, Sign sign = Sign::plus);
SparseMatrix weighted_log_sigmoid(const SparseMatrix& w, const Factors& p, Sign sign = Sign::plus);

/// W .* f(P)
Matrix weighted_map(const Matrix& w, const Factors& p, const CellFunction& f);
SparseMatrix weighted_map(const SparseMatrix& w, const Factors& p, const CellFunction& f);

/// W ./ f(P)
Matrix divided_by_map(const Matrix& w, const Factors& p, const CellFunction& f);
SparseMatrix divided_by_map(const SparseMatrix& w, const Factors& p, const CellFunction& f);

/// A matrix M that depends on P, for left_product and right_product. It is never formed either.
struct FactorTerm {
    enum class Kind { ratio, weighted, residual, weighted_residual };

    Kind kind;
    DenseOrSparse w;
    DenseOrSparse x = Matrix{};
    float epsilon = 0;

    /// W ./ (P + epsilon)
    static FactorTerm ratio(const DenseOrSparse& w, float epsilon = 0) {
        return {Kind::ratio, w, Matrix{}, epsilon};
    }

    /// W .* P
    static FactorTerm weighted(const DenseOrSparse& w) {
        return {Kind::weighted, w};
    }

    /// P - W where W is not zero
    static FactorTerm residual(const DenseOrSparse& w) {
        return {Kind::residual, w};
    }

    /// W .* (P - X)
    static FactorTerm weighted_residual(const DenseOrSparse& w, const DenseOrSparse& x) {
        return {Kind::weighted_residual, w, x};
    }
};

/// U'M, which is rank x columns. It is column-major, so its transposed() is row-major with V's
/// shape.
Matrix left_product(const FactorTerm& m, const Factors& p);

/// MV, which is rows x rank.
Matrix right_product(const FactorTerm& m, const Factors& p);

}  // namespace DUSKNET_PUBLIC
