#include "matrix/factor_walk.h"

#include <array>

#include "compute/cpu/gemm.h"
#include "compute/cpu/sparse_gemm.h"
#include "compute/cpu/threads.h"

namespace dusknet::detail {
namespace {

constexpr Index max_segment = 512;
constexpr Index tile_rows = 96;

using SegmentValues = std::array<float, max_segment>;

}  // namespace

struct FactorWalk::WorkerCells {
    Index worker;
    Range rows;
    Range columns;
    const std::function<void(const RowSegment&)>& visit;
    const std::function<void(const VisitedBlock&)>& after;
};

FactorWalk::RowReader::RowReader(const DenseOrSparse& matrix) {
    if (matrix.sparse != nullptr) {
        sparse = matrix.sparse->view();
    } else {
        dense = matrix.dense.span().read();
        row_step = matrix.dense.row_step();
        column_step = matrix.dense.column_step();
    }
}

void FactorWalk::RowReader::read(Index row, Range columns, float* to) const {
    if (dense != nullptr) {
        for (Index j = columns.begin; j < columns.end; ++j) {
            to[j - columns.begin] = dense[row * row_step + j * column_step];
        }
    } else if (sparse.rows > 0) {
        std::fill_n(to, columns.size(), 0.0F);
        const SparseRow stored = sparse.row(row).within(columns);
        for (Index k = 0; k < stored.size; ++k) {
            to[stored.columns[k] - columns.begin] = stored.values[k];
        }
    }
}

void FactorWalk::RowReader::read(Index row, SparseRow at, float* to) const {
    if (dense != nullptr) {
        for (Index k = 0; k < at.size; ++k) {
            to[k] = dense[row * row_step + at.columns[k] * column_step];
        }
    } else if (sparse.rows > 0) {
        const SparseRow stored = sparse.row(row).within({at.columns[0], sparse.columns});
        for (Index k = 0, next = 0; k < at.size; ++k) {
            while (next < stored.size && stored.columns[next] < at.columns[k]) {
                ++next;
            }
            to[k] = next < stored.size && stored.columns[next] == at.columns[k]
                        ? stored.values[next]
                        : 0;
        }
    }
}

FactorWalk::FactorWalk(std::string_view function, const DenseOrSparse& w, const DenseOrSparse* x,
                       const Factors& p)
    : factors{row_major(function, p.u), row_major(function, p.v)},
      u_(rows_to_read(factors.u)),
      v_(rows_to_read(factors.v)) {
    require(u_.width == v_.width, function, Extent::of(p.u), Extent::of(p.v),
            "U and V must have a column for each rank");
    const Extent shape{p.u.rows(), p.v.rows()};
    w_ = RowReader(w);
    x_ = x != nullptr ? RowReader(*x) : RowReader{};
    for (const DenseOrSparse* matrix : {&w, x}) {
        if (matrix != nullptr) {
            require(Extent::of(*matrix) == shape, function, Extent::of(*matrix), shape,
                    "W and X must have the shape of UV'");
            require_same_device(function, matrix->dense, host());
        }
    }
    workers =
        cpu::workers_for_sparse(w.sparse != nullptr ? w.sparse->nonzeros() : w.dense.size() / 4);
}

void FactorWalk::run(Split split, const std::function<void(const RowSegment&)>& visit,
                     const std::function<void(const VisitedBlock&)>& after) const {
    const bool is_sparse = w_.sparse.row_starts != nullptr;
    cpu::run_workers(workers, [&](Index worker) {
        WorkerCells job{worker, {0, factors.u.rows()}, {0, factors.v.rows()}, visit, after};
        if (split == Split::columns) {
            job.columns = share(job.columns.end, worker, workers);
        } else {
            job.rows = is_sparse ? cpu::share_rows(w_.sparse, worker, workers)
                                 : share(job.rows.end, worker, workers);
        }
        is_sparse ? walk_stored_cells(job) : walk_tiles(job);
    });
}

void FactorWalk::walk_stored_cells(const WorkerCells& job) const {
    SegmentValues x;
    SegmentValues p;
    const bool all_columns = job.columns.size() == w_.sparse.columns;
    for (Index i = job.rows.begin; i < job.rows.end; ++i) {
        const SparseRow row = all_columns ? w_.sparse.row(i) : w_.sparse.row(i).within(job.columns);
        for (Index first = 0; first < row.size; first += max_segment) {
            const SparseRow cells{row.columns + first, row.values + first,
                                  std::min(max_segment, row.size - first)};
            cpu::sample_dots(cells, u_.data + i * u_.stride, v_, p.data());
            x_.read(i, cells, x.data());
            job.visit({job.worker, i, cells.size, cells.values - w_.sparse.values, cells.values,
                       x.data(), p.data()});
            if (job.after) {
                job.after(
                    {{i, i + 1}, job.columns, {cells.columns, p.data(), cells.size}, nullptr});
            }
        }
    }
}

void FactorWalk::walk_tiles(const WorkerCells& job) const {
    SegmentValues w;
    SegmentValues x;
    std::vector<float> tile(std::min(tile_rows, job.rows.size()) *
                            std::min(max_segment, job.columns.size()));
    for (Index top = job.rows.begin; top < job.rows.end; top += tile_rows) {
        const Range rows{top, std::min(top + tile_rows, job.rows.end)};
        for (Index left = job.columns.begin; left < job.columns.end; left += max_segment) {
            const Range columns{left, std::min(left + max_segment, job.columns.end)};
            const Index width = columns.size();
            cpu::gemm_by_panels({false, true, rows.size(), width, u_.width, 1,
                                 u_.data + top * u_.stride, u_.stride, v_.data + left * v_.stride,
                                 v_.stride, 0, tile.data(), width});
            for (Index i = top; i < rows.end; ++i) {
                w_.read(i, columns, w.data());
                x_.read(i, columns, x.data());
                job.visit({job.worker, i, width, left, w.data(), x.data(),
                           tile.data() + (i - top) * width});
            }
            if (job.after) {
                job.after({rows, columns, {}, tile.data()});
            }
        }
    }
}

}  // namespace dusknet::detail
