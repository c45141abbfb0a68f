#pragma once

// The pass over P = UV' that all the operators of factorization.h share.

#include "matrix/factorization.h"
#include "matrix/operands.h"

namespace dusknet::detail {

/// Some cells of one row, with the values of W, X and P there.
struct RowSegment {
    Index worker;
    Index row;
    Index size;
    Index start;  // the first column; or for a sparse W, the first cell's place among W's values
    const float* w;
    const float* x;  // unset without an X
    float* p;
};

/// Stretches that have been visited, with what the visitor left in their `p`.
struct VisitedBlock {
    Range rows;
    Range columns;
    SparseRow sparse;    // if W is sparse; then there is one row
    const float* dense;  // otherwise, row by row
};

class FactorWalk {
public:
    /// How workers divide the cells.
    enum class Split { rows, columns };

    /// Checks the shapes. `x` may be null.
    FactorWalk(std::string_view function, const DenseOrSparse& w, const DenseOrSparse* x,
               const Factors& p);

    Index workers() const {
        return workers_;
    }

    /// Both lie row by row in memory.
    const Factors& factors() const {
        return factors_;
    }

    /// Visits each stored cell of W once.
    void run(Split split, const std::function<void(const RowSegment&)>& visit,
             const std::function<void(const VisitedBlock&)>& after = nullptr) const;

private:
    /// One of W and X, for reading on any thread.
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

    Factors factors_;
    cpu::DenseRows<const float> u_{};
    cpu::DenseRows<const float> v_{};
    RowReader w_;
    RowReader x_;
    Index workers_;
};

}  // namespace dusknet::detail
