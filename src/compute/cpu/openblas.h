#pragma once

#include "compute/gpu/gpu.h"

namespace dusknet::cpu {

/// Its idle threads spin for their first tenth of a second, on the cores that ours need. Only a
/// program may end them, since a library cannot know whether they are at work.
void end_openblas_threads();

/// Whether OpenBLAS has chosen kernels with vectors of `lanes` floats or more. On a CPU that is
/// newer than itself it may fall back to very slow ones.
bool openblas_has_vectors_of(Index lanes);

/// Whether the sizes fit OpenBLAS's integers.
bool fits_openblas(const GemmCall& call);

/// One row-major product on the calling thread.
void gemm_by_openblas(const GemmCall& call);

}  // namespace dusknet::cpu
