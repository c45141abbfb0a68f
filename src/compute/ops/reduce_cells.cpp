#include <cmath>

#include "compute/launch/kernel.h"
#include "compute/ops/cells.h"

namespace dusknet {
namespace {

/// Rows are first reduced in pieces of this many cells, which keeps every thread busy and reads
/// memory in order whichever way the matrix lies.
constexpr Index piece_length = 64;

/// A sum, or the greatest value and its place. A minimum is the greatest of the negated values.
template <bool greatest>
struct Partial {
    double value = 0;
    Index place = -1;

    DUSKNET_PORTABLE static Partial combine(Partial a, Partial b) {
        if (!greatest) {
            return {a.value + b.value};
        }
        if (a.place < 0 || b.place < 0) {
            return a.place < 0 ? b : a;
        }
        const bool a_is_nan = a.value != a.value;
        const bool b_is_nan = b.value != b.value;
        const bool tie = a.value == b.value || (a_is_nan && b_is_nan);
        return (tie ? b.place < a.place : b.value > a.value || b_is_nan) ? b : a;
    }
};

template <bool greatest>
struct ReducePiece {
    Reduction reduction;
    Index columns;
    Index pieces;        // in a row
    Index row_places;    // cell (i, j) has the place i * row_places + j
    bool rows_are_near;  // whether neighbouring threads should take neighbouring rows
    const float* x;
    Index row_step;
    Index column_step;
    Partial<greatest>* partials;

    DUSKNET_PORTABLE void operator()(Index outer, Index inner) const {
        const Index row = rows_are_near ? inner : outer;
        const Index piece = rows_are_near ? outer : inner;
        Partial<greatest> total;
        for (Index j = piece * piece_length; j < columns && j < (piece + 1) * piece_length; ++j) {
            const double value = x[row * row_step + j * column_step];
            const double signed_value = reduction == Reduction::min ? -value : value;
            total = Partial<greatest>::combine(
                total, {reduction == Reduction::norm ? value * value : signed_value,
                        row * row_places + j});
        }
        partials[row * pieces + piece] = total;
    }
};

template <bool greatest>
struct CombinePieces {
    using Value = Partial<greatest>;
    Reduction reduction;
    Index pieces;  // that go into one result
    double cells;  // that go into one result
    const Value* partials;
    float* results;
    Index* places;

    DUSKNET_PORTABLE Value term(Index result, Index piece) const {
        return partials[result * pieces + piece];
    }

    DUSKNET_PORTABLE void finish(Index result, Value total) const {
        double value = reduction == Reduction::min ? -total.value : total.value;
        value = reduction == Reduction::mean ? value / cells : value;
        results[result] =
            static_cast<float>(reduction == Reduction::norm ? std::sqrt(value) : value);
        if (places != nullptr) {
            places[result] = total.place;
        }
    }
};

template <bool greatest>
void reduce(Reduction reduction, Index rows, Index columns, const Strided& x, bool all_rows,
            Span results, Span places) {
    Device& device = results.device();
    const Index pieces = divide_up(columns, piece_length);
    Buffer memory(rows * pieces * Index{sizeof(Partial<greatest>) / sizeof(float)});
    auto* partials = reinterpret_cast<Partial<greatest>*>(memory.access(device, Access::overwrite));
    const bool rows_are_near = x.row_step < x.column_step;
    for_each_cell(
        device, rows_are_near ? pieces : rows, rows_are_near ? rows : pieces,
        ReducePiece<greatest>{reduction, columns, pieces, all_rows ? columns : 0, rows_are_near,
                              x.values.read(), x.row_step, x.column_step, partials});
    const Index rows_in_result = all_rows ? rows : 1;
    reduce_rows(
        device, all_rows ? 1 : rows, rows_in_result * pieces,
        CombinePieces<greatest>{reduction, rows_in_result * pieces,
                                static_cast<double>(rows_in_result * columns), partials,
                                results.overwrite(), reinterpret_cast<Index*>(places.overwrite())});
}

}  // namespace

void reduce_cells(Reduction reduction, Index rows, Index columns, const Strided& x, bool all_rows,
                  Span results, Span places) {
    const bool greatest = reduction == Reduction::min || reduction == Reduction::max;
    (greatest ? reduce<true> : reduce<false>)(reduction, rows, columns, x, all_rows, results,
                                              places);
}

}  // namespace dusknet
