// Products with a dense result.

#include "compute/cpu/sparse_gemm.h"
#include "compute/gemm.h"
#include "matrix/elementwise.h"
#include "matrix/operands.h"
#include "matrix/products.h"

namespace dusknet {
namespace {

using detail::Extent;

Matrix product_target(Extent a, Extent b, const Matrix& c, Device& device) {
    detail::require(a.columns == b.rows, "multiply", a, b,
                    "the first must have a column for each row of the second");
    return detail::target_or_new("multiply", c, {a.rows, b.columns}, device);
}

/// Computes C = alpha * product + beta * C for the sparse kernels, which can only overwrite a
/// row-major matrix. write(rows) stores the product, straight in C if it can and otherwise in a
/// temporary. `dense` is the dense operand, which C may overlap.
template <class Write>
Matrix scaled_into(const Matrix& c, const Matrix& dense, float alpha, float beta,
                   const Write& write) {
    const bool direct =
        beta == 0 && (c.column_step() == 1 || c.columns() == 1) && !detail::overlap(c, dense);
    const Matrix plain = direct ? c : Matrix::uninitialized(c.rows(), c.columns());
    if (c.size() > 0) {
        write(detail::rows_to_write(plain));
    }
    if (beta != 0) {
        return scaled_sum(alpha, plain, beta, c, c);
    }
    return direct && alpha == 1 ? c : product(plain, alpha, c);
}

/// Copies the part of a square block that is below its diagonal to the part above.
void mirror_lower_triangle(const Matrix& square) {
    const Index half = square.rows() / 2;
    const Index rest = square.rows() - half;
    if (half > 0) {
        // The two blocks have no cell in common, though their memory interleaves.
        map_cells(half, rest,
                  {CellOp::copy, {detail::strided(square.block(half, 0, rest, half).transposed())}},
                  detail::strided(square.block(0, half, half, rest)));
        mirror_lower_triangle(square.block(0, 0, half, half));
        mirror_lower_triangle(square.block(half, half, rest, rest));
    }
}

}  // namespace

Matrix multiply(const Matrix& a, const Matrix& b, const Matrix& c, float alpha, float beta) {
    detail::require_same_device("multiply", b, a.device());
    Matrix result = product_target(Extent::of(a), Extent::of(b), c, a.device());
    if (result.is_transposed()) {
        multiply(b.transposed(), a.transposed(), result.transposed(), alpha, beta);
        return result;
    }
    const Matrix left = detail::overlap(a, result) ? a.clone() : a;
    const Matrix right = detail::overlap(b, result) ? b.clone() : b;
    gemm(left.is_transposed(), right.is_transposed(), a.rows(), b.columns(), a.columns(), alpha,
         left.span(), left.leading_dimension(), right.span(), right.leading_dimension(),
         c ? beta : 0, result.span(), result.leading_dimension(), Precision::fp32);
    return result;
}

Matrix multiply(const SparseMatrix& a, const Matrix& b, const Matrix& c, float alpha, float beta) {
    const Matrix result = product_target(Extent::of(a), Extent::of(b), c, host());
    const Matrix dense = detail::row_major("multiply", b);
    return scaled_into(result, dense, alpha, c ? beta : 0, [&](cpu::DenseRows<float> rows) {
        cpu::sparse_times_dense(a.view(), detail::rows_to_read(dense), rows);
    });
}

Matrix multiply(const Matrix& a, const SparseMatrix& b, const Matrix& c, float alpha, float beta) {
    const Matrix result = product_target(Extent::of(a), Extent::of(b), c, host());
    const Matrix dense = detail::row_major("multiply", a);
    return scaled_into(result, dense, alpha, c ? beta : 0, [&](cpu::DenseRows<float> rows) {
        cpu::dense_times_sparse(a.rows(), detail::rows_to_read(dense), b.view(), rows);
    });
}

/// Computes the lower triangle in bands of rows, each only as far as the diagonal, and then mirrors
/// it.
Matrix row_gram(const Matrix& x) {
    const Index size = x.rows();
    const Index band = std::clamp<Index>(round_up(size / 8, 48), 48, 384);
    Matrix gram = Matrix::uninitialized(size, size, x.device());
    for (Index first = 0; first < size; first += band) {
        const Index end = std::min(first + band, size);
        multiply(x.row_slice(first, end - first), x.row_slice(0, end).transposed(),
                 gram.block(first, 0, end - first, end));
    }
    mirror_lower_triangle(gram);
    return gram;
}

Matrix column_gram(const Matrix& x) {
    return row_gram(x.transposed());
}

}  // namespace dusknet
