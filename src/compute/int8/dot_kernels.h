#pragma once

// The micro-kernels of int8 products. Highway has none of the instructions that they are built on.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "compute/cpu/simd/destination.h"
#include "compute/cpu/simd/requantize.h"

namespace dusknet::cpu {

/// A matrix of unsigned bytes times one panel of signed ones, with exact 32-bit sums. As in a
/// Product, value k of run s in row i is a[a_rows[i] + a_runs[s] + k].
struct DotProduct {
    Index rows = 0;
    const std::uint8_t* a = nullptr;
    Offsets a_rows{};
    std::span<const Index> a_runs{};
    Index run_length = 0;  // a multiple of the kernel's depth_unit

    const std::int32_t* start = nullptr;  // for each column: what its sums begin at
    const std::int8_t* b = nullptr;       // [step][column][4]

    /// Rows are sums_stride apart. The kernel writes whole tiles, so more rows than were asked for.
    std::int32_t* sums = nullptr;
};

struct DotKernel {
    std::string_view name;
    Index rows;  // of a tile
    Index columns;
    Index depth_unit;  // the values of a row that it takes in one go

    /// How many steps it adds in 16 bits, for which the weights must be safe. 0 if it never does.
    Index summed_steps;

    /// What it subtracts from each value of `a`. The caller makes up for that in `start`.
    std::int32_t input_offset;

    void (*multiply)(const DotProduct&);
};

/// The kernels that this CPU can run, fastest first. The last is a plain loop.
std::vector<DotKernel> dot_kernels();

/// The fastest for weights that are safe for so many steps.
DotKernel choose_dot_kernel(Index safe_summed_steps);

}  // namespace dusknet::cpu
