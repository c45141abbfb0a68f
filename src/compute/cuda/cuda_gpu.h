#pragma once

#include "compute/gpu/gpu.h"

namespace dusknet {

/// Throws, with the reason, if there are none.
Index count_cuda_gpus();

/// Opens a GPU the first time that it is asked for. Throws, with the reason, if it cannot be used.
Gpu& open_cuda_gpu(Index number);

}  // namespace dusknet
