#include "compute/cpu/sparse_gemm.h"

#include <vector>

#include "compute/cpu/simd/packing.h"
#include "compute/cpu/threads.h"
#include "compute/device.h"

namespace dusknet::cpu {
namespace {

/// Computes c = a * B for one row a. Each worker sums its share of B's rows into a vector of its
/// own, and those are added in a fixed order.
void vector_times_sparse(const float* a, const SparseView& b, float* c) {
    const Index cells = b.cells_before(b.rows);
    const Index workers =
        std::min(workers_for_sparse(cells), 1 + cells / std::max<Index>(b.columns, 1));
    std::vector<float> others((workers - 1) * b.columns);
    std::fill_n(c, b.columns, 0.0F);
    run_workers(workers, [&](Index worker) {
        const Range mine = share_rows(b, worker, workers);
        add_scaled_rows(a + mine.begin, b.row_slice(mine.begin, mine.size()),
                        worker == 0 ? c : others.data() + (worker - 1) * b.columns);
    });
    for (Index worker = 1; worker < workers; ++worker) {
        std::transform(c, c + b.columns, others.begin() + (worker - 1) * b.columns, c, std::plus{});
    }
}

/// When B stores fewer cells than it has rows and columns, most of its rows are empty and the time
/// goes to clearing C. So this lists the cells once, and clears and finishes each row of C while it
/// is in the cache.
void dense_times_hypersparse(Index rows, DenseRows<const float> a, const SparseView& b,
                             DenseRows<float> c) {
    std::vector<Index> row_of_cell;
    for (Index k = 0; k < b.rows; ++k) {
        row_of_cell.insert(row_of_cell.end(), b.row(k).size, k);
    }
    const SparseRow cells = b.rows > 0 ? b.row(0) : SparseRow{};  // later rows follow it
    parallel_rows(rows, b.columns, [&](Range mine) {
        for (Index i = mine.begin; i < mine.end; ++i) {
            float* to = c.data + i * c.stride;
            std::fill_n(to, b.columns, 0.0F);
            for (size_t cell = 0; cell < row_of_cell.size(); ++cell) {
                to[cells.columns[cell]] +=
                    a.data[i * a.stride + row_of_cell[cell]] * cells.values[cell];
            }
        }
    });
}

/// Takes A in strips of up to 64 rows, and transposes each strip. A cell of B then multiplies a
/// contiguous column of the strip, which SIMD can do. The result is transposed back into C.
void dense_strips_times_sparse(Index rows, DenseRows<const float> a, const SparseView& b,
                               DenseRows<float> c) {
    const Index workers = std::min(workers_for_sparse(rows * b.cells_before(b.rows) / aligned(1)),
                                   divide_up(rows, aligned(1)));
    constexpr Index cached_floats = Index{128} << 10;
    const Index width =
        std::min(aligned(divide_up(rows, workers)),
                 aligned(std::clamp<Index>(cached_floats / (b.columns + 1), 1, 64)));
    run_workers(workers, [&](Index worker) {
        const Memory memory = host().allocate((b.rows + b.columns) * width);
        float* a_strip = memory.get();
        float* c_strip = a_strip + b.rows * width;
        const Range mine = share(rows, worker, workers);
        for (Index first = mine.begin; first < mine.end; first += width) {
            const Index count = std::min(width, mine.end - first);
            pack_transposed(b.rows, count, a.data + first * a.stride, a.stride, a_strip, width);
            std::fill_n(c_strip, b.columns * width, 0.0F);
            scatter_rows(b, {0, b.columns}, {a_strip, width, count}, {c_strip, width, count});
            copy_transposed(count, b.columns, c_strip, width, c.data + first * c.stride, c.stride);
        }
    });
}

}  // namespace

Index workers_for_sparse(Index work) {
    constexpr Index work_worth_a_thread = 4096;
    return workers_for(work, work_worth_a_thread);
}

Range share_rows(const SparseView& matrix, Index worker, Index workers) {
    if (matrix.chosen != nullptr) {
        return share(matrix.rows, worker, workers);
    }
    const Range wanted = share(matrix.rows + matrix.cells_before(matrix.rows), worker, workers);
    const auto row_at = [&](Index weight) {
        const Index* starts = matrix.row_starts;
        const auto is_before = [&](const Index& start) {
            return (&start - starts) + start - starts[0] < weight;
        };
        return std::partition_point(starts, starts + matrix.rows, is_before) - starts;
    };
    return {row_at(wanted.begin), row_at(wanted.end)};
}

void sparse_times_dense(const SparseView& a, DenseRows<const float> b, DenseRows<float> c) {
    const Index workers =
        workers_for_sparse((a.rows + a.cells_before(a.rows)) * divide_up(b.width, aligned(1)));
    run_workers(workers, [&](Index worker) {
        const Range mine = share_rows(a, worker, workers);
        const SparseView rows = a.row_slice(mine.begin, mine.size());
        if (b.width == 1 && b.stride == 1 && c.stride == 1 && a.chosen == nullptr) {
            sparse_dots(rows, b.data, c.data + mine.begin);
        } else {
            gather_rows(rows, b, {c.data + mine.begin * c.stride}, c.stride);
        }
    });
}

void add_transposed_sparse_times_dense(const SparseView& a, DenseRows<const float> b,
                                       DenseRows<float> c) {
    const Index workers =
        workers_for_sparse(a.cells_before(a.rows) * divide_up(b.width, aligned(1)));
    run_workers(workers,
                [&](Index worker) { scatter_rows(a, share(a.columns, worker, workers), b, c); });
}

void dense_times_sparse(Index rows, DenseRows<const float> a, const SparseView& b,
                        DenseRows<float> c) {
    constexpr Index few_rows = 3;
    if (b.cells_before(b.rows) <= (b.rows + b.columns) / 2) {
        dense_times_hypersparse(rows, a, b, c);
    } else if (rows > few_rows) {
        dense_strips_times_sparse(rows, a, b, c);
    } else {
        for (Index i = 0; i < rows; ++i) {
            vector_times_sparse(a.data + i * a.stride, b, c.data + i * c.stride);
        }
    }
}

}  // namespace dusknet::cpu
