#pragma once

// Only the whole library for Linux has OpenBLAS.

#include "compute/cpu/gemm.h"

namespace dusknet::cpu {

/// Its idle threads spin for their first tenth of a second, on the cores that ours need. Only a
/// program may end them, since a library cannot know whether they are at work.
void end_openblas_threads();

/// Null if OpenBLAS is missing, if the sizes do not fit its integers, or if it has chosen kernels
/// with vectors of fewer than `lanes` floats.
GemmKernel openblas_kernel_for(const GemmCall& call, Index lanes);

}  // namespace dusknet::cpu
