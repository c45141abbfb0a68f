#pragma once

// The loop that all the operators of factorization.h share. It computes P = UV' a piece at a time,
// and hands each piece to the operator while it is in the cache.

#include "matrix/factorization.h"
#include "matrix/operands.h"

namespace dusknet::detail {

/// Consecutive stored cells of one row of W. `w`, `x` and `p` each hold `size` values, which are
/// those of W, X and P at these cells. The visitor may overwrite `p`.
struct RowSegment {
    Index worker;
    Index row;
    Index size;
    Index start;  // the first column; for a sparse W, the first cell's index in W's values
    const float* w;
    const float* x;  // unset without an X
    float* p;
};

/// A block of segments that have all been visited, with the values that the visitor left in `p`.
struct VisitedBlock {
    Range rows;
    Range columns;
    SparseRow sparse;    // if W is sparse; then there is one row
    const float* dense;  // otherwise, row by row
};

class FactorWalk {
public:
    const Factors factors;  // U and V, both row-major
    Index workers = 0;

    /// How workers divide the cells.
    enum class Split { rows, columns };

    /// Checks the shapes. `x` may be null.
    FactorWalk(std::string_view function, const DenseOrSparse& w, const DenseOrSparse* x,
               const Factors& p);

    /// Calls `visit` on segments that cover each stored cell of W once, from several threads. After
    /// each block of segments, the same thread calls `after`.
    void run(Split split, const std::function<void(const RowSegment&)>& visit,
             const std::function<void(const VisitedBlock&)>& after = nullptr) const;

private:
    /// Reads parts of rows of W or X into dense arrays. It holds only raw pointers, so any thread
    /// may use it.
    struct RowReader {
        SparseView sparse;
        const float* dense = nullptr;
        Index row_step = 0;
        Index column_step = 0;

        RowReader() = default;
        explicit RowReader(const DenseOrSparse& matrix);
        void read(Index row, Range columns, float* to) const;
        void read(Index row, SparseRow at, float* to) const;
    };

    struct WorkerCells;
    void walk_stored_cells(const WorkerCells& job) const;
    void walk_tiles(const WorkerCells& job) const;

    cpu::DenseRows<const float> u_{};
    cpu::DenseRows<const float> v_{};
    RowReader w_;
    RowReader x_;
};

}  // namespace dusknet::detail
