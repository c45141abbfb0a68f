#pragma once

#include <string_view>

#include "compute/buffer.h"
#include "compute/shape.h"
#include "compute/sparse_view.h"

namespace dusknet {

/// `count` products, whose operands lie the given number of floats apart. Their results must not
/// overlap.
struct GemmBatch {
    Index count = 1;
    Index stride_a = 0;
    Index stride_b = 0;
    Index stride_c = 0;
};

/// C = alpha * op(A) * op(B) + beta * C, on the device of the operands.
///
/// Matrices are row-major, with lda, ldb and ldc floats from one row to the next. op(A) is M x K
/// and op(B) is K x N; TA and TB say that the matrix is stored transposed. With beta = 0, C is
/// not read. The precision must be one that the device has; see precision_on. Throws if a leading
/// dimension is too small or a matrix does not fit in its span.
void gemm(bool TA, bool TB, Index M, Index N, Index K, float alpha, Span A, Index lda, Span B,
          Index ldb, float beta, Span C, Index ldc, Precision precision, Zeros a_zeros = Zeros::few,
          const GemmBatch& batch = {});

/// What `net bench --layers` calls a product of this size.
std::string_view gemm_kernel_name(Device& device, Index M, Index N, Index K, Precision precision);

/// With a sparse A, on the CPU: C = A * B, or with TA, C += A' * B. B and C have N columns and no
/// gaps.
void sparse_gemm(bool TA, const SparseView& A, Index N, Span B, Span C);

}  // namespace dusknet
