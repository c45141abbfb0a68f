#pragma once

// What the vector kernels of int8 products share. Each kind of CPU has a file of them.

#include <hwy/base.h>

#include <array>
#include <cstring>

#include "compute/int8/dot_kernels.h"
#include "compute/int8/quantized_weights.h"

/// A loop over a register tile, which must unroll completely.
#define DUSKNET_EACH(index, count) \
    _Pragma("GCC unroll 8") for (Index index = 0; (index) < (count); ++(index))

namespace dusknet::cpu {

/// Those that this CPU can run, fastest first.
#if HWY_ARCH_X86_64 || HWY_ARCH_ARM_A64 || HWY_ARCH_WASM
std::vector<DotKernel> vector_dot_kernels();
#else
inline std::vector<DotKernel> vector_dot_kernels() {
    return {};
}
#endif

/// Rows past the end repeat the last.
template <int rows>
HWY_INLINE std::array<const std::uint8_t*, rows> rows_of_tile(const DotProduct& p, Index first) {
    std::array<const std::uint8_t*, rows> starts{};
    DUSKNET_EACH(r, rows) {
        starts[r] = p.a + p.a_rows[std::min(first + r, p.rows - 1)];
    }
    return starts;
}

/// Each tile prefetches a quarter of a panel, from here on.
HWY_INLINE const std::int8_t* next_panel(const DotProduct& p, Index columns) {
    return p.b + std::ssize(p.a_runs) * p.run_length * columns;
}

HWY_INLINE std::int32_t four_bytes(const std::uint8_t* from) {
    std::int32_t bytes = 0;
    std::memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

}  // namespace dusknet::cpu
