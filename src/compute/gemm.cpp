#include "compute/gemm.h"

#include <utility>

#include "base/fail.h"
#include "compute/cpu/gemm.h"
#include "compute/cpu/sparse_gemm.h"
#include "compute/gpu/gpu.h"

namespace dusknet {
namespace {

/// How an operand lies in memory.
struct Stored {
    char name;
    Index rows;
    Index columns;
    Index leading;
    Index stride;
};

void check_fits(const Stored& matrix, Index count, const Span& span) {
    if (matrix.leading < std::max<Index>(matrix.columns, 1)) {
        fail("gemm: {} is stored as {}x{}, so its leading dimension cannot be {}", matrix.name,
             matrix.rows, matrix.columns, matrix.leading);
    }
    const Index reach =
        (count - 1) * matrix.stride + (matrix.rows - 1) * matrix.leading + matrix.columns;
    if (matrix.rows > 0 && matrix.columns > 0 && (reach > span.size() || matrix.stride < 0)) {
        fail("gemm: {} ({}x{}, leading dimension {}) needs {} floats, but its span has {}",
             matrix.name, matrix.rows, matrix.columns, matrix.leading, reach, span.size());
    }
}

/// A row-major matrix is its own transpose in column-major order, and C' = B'A'.
GemmCall as_column_major(GemmCall call) {
    std::swap(call.transpose_a, call.transpose_b);
    std::swap(call.m, call.n);
    std::swap(call.a, call.b);
    std::swap(call.lda, call.ldb);
    std::swap(call.stride_a, call.stride_b);
    return call;
}

}  // namespace

void gemm(bool TA, bool TB, Index M, Index N, Index K, float alpha, Span A, Index lda, Span B,
          Index ldb, float beta, Span C, Index ldc, Precision precision, Zeros a_zeros,
          const GemmBatch& batch) {
    if (std::min({M, N, K, batch.count}) < 0) {
        fail("gemm: M={}, N={}, K={} and count={} must not be negative", M, N, K, batch.count);
    }
    if (M == 0 || N == 0 || batch.count == 0) {
        return;
    }
    if (!A || !B || !C || &A.device() != &C.device() || &B.device() != &C.device()) {
        fail("gemm: A, B and C must all be on one device");
    }
    check_fits({'A', TA ? K : M, TA ? M : K, lda, batch.stride_a}, batch.count, A);
    check_fits({'B', TB ? N : K, TB ? K : N, ldb, batch.stride_b}, batch.count, B);
    check_fits({'C', M, N, ldc, batch.stride_c}, batch.count, C);

    const bool keeps_some_of_c = beta != 0 || batch.count * M * N < C.size();
    const GemmCall call{.transpose_a = TA,
                        .transpose_b = TB,
                        .m = M,
                        .n = N,
                        .k = K,
                        .alpha = alpha,
                        .a = A.read(),
                        .lda = lda,
                        .b = B.read(),
                        .ldb = ldb,
                        .beta = beta,
                        .c = C.modify_if(keeps_some_of_c),
                        .ldc = ldc,
                        .count = batch.count,
                        .stride_a = batch.stride_a,
                        .stride_b = batch.stride_b,
                        .stride_c = batch.stride_c,
                        .a_zeros = a_zeros,
                        .precision = precision};
    if (Gpu* gpu = C.device().gpu()) {
        gpu->column_major_gemm(as_column_major(call));
    } else {
        cpu::gemm(call);
    }
}

std::string_view gemm_kernel_name(Device& device, Index M, Index N, Index K, Precision precision) {
    const bool in_bf16 = device.gpu() == nullptr && precision == Precision::bf16;
    return in_bf16 && cpu::suits_bf16(M, N, K) ? "gemm bf16" : "gemm";
}

void sparse_gemm(bool TA, const SparseView& A, Index N, Span B, Span C) {
    check_fits({'B', TA ? A.rows : A.columns, N, N, 0}, 1, B);
    check_fits({'C', TA ? A.columns : A.rows, N, N, 0}, 1, C);
    const auto multiply = TA ? cpu::add_transposed_sparse_times_dense : cpu::sparse_times_dense;
    multiply(A, {B.on(host()).read(), N, N}, {C.on(host()).modify(), N, N});
}

}  // namespace dusknet
