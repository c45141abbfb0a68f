#pragma once

// The only __global__ function. It is instantiated for each kernel of grids.h and each functor.

#include <type_traits>

#include "compute/gpu/gpu.h"

namespace dusknet {

/// Asking for room for just two blocks lets the compiler use the registers that it needs. Otherwise
/// it would spill some, to fit in one more block.
template <class Kernel>
__global__ void __launch_bounds__(block_threads, 2) run_kernel(const Kernel kernel) {
    using Shared = typename Kernel::Shared;
    if constexpr (std::is_void_v<Shared>) {
        kernel(blockIdx.x, threadIdx.x, 0, nullptr);
    } else {
        // Bytes, because a __shared__ variable cannot have a constructor.
        __shared__ alignas(Shared) unsigned char bytes[block_threads * sizeof(Shared)];
        for (int phase = 0; phase < kernel.phases; ++phase) {
            kernel(blockIdx.x, threadIdx.x, phase, reinterpret_cast<Shared*>(bytes));
            __syncthreads();
        }
    }
}

template <class Kernel>
const void* entry_of() {
    return reinterpret_cast<const void*>(&run_kernel<Kernel>);
}

}  // namespace dusknet
