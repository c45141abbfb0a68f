#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <mutex>

#include "compute/gpu/cudnn_calls.h"

namespace dusknet {

/// Makes a GPU the thread's current one, and returns the thread's turn on it.
using SelectGpu = std::function<std::unique_lock<std::recursive_mutex>()>;

/// cuDNN on a GPU's stream. Null in a build without it, or if DUSKNET_CUDNN is 0.
std::unique_ptr<Cudnn> open_cudnn(cudaStream_t stream, const SelectGpu& select);

}  // namespace dusknet
