#pragma once

// The softmax of each row of a matrix, on one thread.

#include "base/index.h"

namespace dusknet::cpu {

struct SoftmaxRows {
    Index classes;
    float temperature;
    const float* x;  // [row][class]
};

void softmax_of_rows(const SoftmaxRows& of, Range rows, float* y);

/// See cross_entropy().
struct RowLosses {
    const float* ids;
    float* losses;
    float scale;
    float* dx;  // may be null
    bool accumulate;
};

void cross_entropy_of_rows(const SoftmaxRows& of, Range rows, const RowLosses& results);

}  // namespace dusknet::cpu
