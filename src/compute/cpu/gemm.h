#pragma once

#include "compute/gpu/gpu.h"

namespace dusknet::cpu {

/// Computes C = alpha * A * B + beta * C on the thread pool, for each of the call's `count`
/// products. Matrices are row-major, A and B may be transposed, and the kernel is chosen by shape.
void gemm(const GemmCall& call);

/// With a short side, rounding the operands would take longer than it saves.
constexpr bool suits_bf16(Index m, Index n, Index k) {
    return std::min({m, n, k}) >= 32;
}

/// Computes one product on the calling thread.
using GemmKernel = void (*)(const GemmCall&);

/// One that packs panels of B for our own micro-kernel.
void gemm_by_panels(const GemmCall& call);

}  // namespace dusknet::cpu
