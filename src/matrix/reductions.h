#pragma once

// Reductions on any device. Sums are taken in double precision, and NaN wins any comparison.
// A mean, minimum or maximum of no cells is an error.

#include "matrix/matrix.h"

namespace dusknet DUSKNET_PUBLIC {

/// Per::row reduces each row, which gives a column of results. Per::column gives a row of them.
enum class Per { row, column };

Matrix sum(const Matrix& x, Per per);
Matrix mean(const Matrix& x, Per per);
Matrix min(const Matrix& x, Per per);
Matrix max(const Matrix& x, Per per);
Matrix norm(const Matrix& x, Per per);  // Euclidean

/// Where the first maximum is in each row or column.
std::vector<Index> argmax(const Matrix& x, Per per);

float sum(const Matrix& x);
float mean(const Matrix& x);
float min(const Matrix& x);
float max(const Matrix& x);
float norm(const Matrix& x);

struct Cell {
    Index row;
    Index column;

    bool operator==(const Cell&) const = default;
};

/// The first maximum, going row by row.
Cell argmax(const Matrix& x);

}  // namespace DUSKNET_PUBLIC
