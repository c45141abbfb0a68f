#pragma once

#include <string_view>

#include "compute/buffer.h"
#include "compute/sparse_view.h"
#include "compute/zeros.h"

namespace dusknet {

/// C = alpha * op(A) * op(B) + beta * C, on the device of the operands.
///
/// Matrices are row-major, with lda, ldb and ldc floats from one row to the next. op(A) is M x K
/// and op(B) is K x N; TA and TB say that the matrix is stored transposed. With beta = 0, C is
/// not read. Throws if a leading dimension is too small or a matrix does not fit in its span.
void gemm(bool TA, bool TB, Index M, Index N, Index K, float alpha, Span A, Index lda, Span B,
          Index ldb, float beta, Span C, Index ldc, Zeros a_zeros = Zeros::few);

/// `count` products, whose operands lie the given number of floats apart.
struct GemmBatch {
    Index count = 1;
    Index stride_a = 0;
    Index stride_b = 0;
    Index stride_c = 0;
};

/// The strided-batched form. The results must not overlap.
void gemm(bool TA, bool TB, Index M, Index N, Index K, float alpha, Span A, Index lda, Span B,
          Index ldb, float beta, Span C, Index ldc, const GemmBatch& batch,
          Zeros a_zeros = Zeros::few);

/// What `net bench --layers` calls a product of this size, in the current precision.
std::string_view gemm_kernel_name(Device& device, Index M, Index N, Index K);

/// With a sparse A, on the CPU: C = A * B, or with TA, C += A' * B. B and C have N columns and no
/// gaps.
void sparse_gemm(bool TA, const SparseView& A, Index N, Span B, Span C);

}  // namespace dusknet
