// Takes the place of compute/cuda/, so that a whole program finds a simulated GPU as gpu:0.

#include <cstdlib>

#include "base/fail.h"
#include "compute/cuda/cuda_gpu.h"
#include "support/simulated_gpu.h"

namespace dusknet {

Index count_cuda_gpus() {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    if (visible != nullptr && *visible != '0') {
        fail("the NVIDIA driver finds no GPU");
    }
    return 1;
}

Gpu& open_cuda_gpu(Index number) {
    if (number >= count_cuda_gpus()) {
        fail("there is no gpu:{}; this machine has 1 GPU, counted from 0", number);
    }
    static auto* gpu = new SimulatedGpu(0, Index{16} << 30);  // never closed, like a real one
    gpu->runs_entries = true;
    return *gpu;
}

}  // namespace dusknet
