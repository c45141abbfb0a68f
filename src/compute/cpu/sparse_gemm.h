#pragma once

// Products of a sparse and a dense matrix, on the thread pool. Sparse matrices are in compressed
// sparse rows, and their cells are the values that they store. Dense ones are row-major.

#include "compute/cpu/simd/sparse.h"

namespace dusknet::cpu {

/// How many workers should share `work` multiply-adds on scattered memory.
Index workers_for_sparse(Index work);

/// Returns one worker's share of the rows. The shares are balanced by the count of rows plus stored
/// cells, since both take time. A view of chosen rows is simply cut evenly.
Range share_rows(const SparseView& matrix, Index worker, Index workers);

/// C = A * B.
void sparse_times_dense(const SparseView& a, DenseRows<const float> b, DenseRows<float> c);

/// C += transpose(A) * B.
void add_transposed_sparse_times_dense(const SparseView& a, DenseRows<const float> b,
                                       DenseRows<float> c);

/// C = A * B, where A has `rows` rows.
void dense_times_sparse(Index rows, DenseRows<const float> a, const SparseView& b,
                        DenseRows<float> c);

}  // namespace dusknet::cpu
