#pragma once

// Products whose A has so few rows that their time goes to reading B, which they do in place.

#include "compute/gpu/gpu.h"

namespace dusknet::cpu {

/// A as it is and B transposed: dot products of their rows.
void multiply_by_dots(const GemmCall& call);

/// A is one row, and B is as it is: a weighted sum of the rows of B. Meanwhile it fetches the rows
/// that are `rows_ahead` further on.
void multiply_by_rows(const GemmCall& call, Index rows_ahead);

}  // namespace dusknet::cpu
