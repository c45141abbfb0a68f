#pragma once

// Elementwise maps and reductions on matrices with any strides. A cell is one element of a matrix.

#include <array>

#include "base/random.h"
#include "compute/buffer.h"

namespace dusknet {

/// Cell (i, j) is i * row_step + j * column_step floats into `values`. A step of 0 repeats a row
/// or a column. Without `values`, every cell is `constant`.
struct Strided {
    Span values;
    Index row_step = 0;
    Index column_step = 0;
    float constant = 0;
};

/// The function that map_cells applies. Below, a, b and c are a CellMap's operands, and f0, f1 and
/// f2 are its factors.
enum class CellOp {
    copy,
    exp,
    log,
    logistic,
    student,  // 1 / (1 + a^2)
    square,
    sqrt,
    reciprocal,
    abs,
    sign,
    sum_of_two,    // f0 a + f1 b
    sum_of_three,  // f0 a + f1 b + f2 c
    product,
    quotient,
    squared_difference,
    greater,
    equal,
    add_uniform,  // a + f0 times a draw from [0, 1)
    add_normal,   // a + f0 times a standard normal draw
    bernoulli,    // 1 with probability a, or else 0
};

struct CellMap {
    CellOp op;
    std::array<Strided, 3> operands{};
    std::array<float, 3> factors{};
    Random random{};  // cell (i, j) takes draw number i * columns + j
};

/// An operand may be the target itself, but must not overlap it otherwise.
void map_cells(Index rows, Index columns, const CellMap& map, const Strided& target);

enum class Reduction { sum, mean, norm, min, max };

/// Reduces each row to one result, or with `all_rows` the whole matrix. NaN wins over any number.
///
/// `places` is optional, and gives the argmin or argmax. For each result it receives an Index,
/// stored in the space of two floats. That is the row-major position of the first such cell within
/// its row, or with `all_rows` within the matrix.
void reduce_cells(Reduction reduction, Index rows, Index columns, const Strided& x, bool all_rows,
                  Span results, Span places);

}  // namespace dusknet
