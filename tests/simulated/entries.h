#pragma once

// nvcc fuses a * b + c into one instruction, which rounds once and overflows less. This header is
// put before the sources that nvcc would compile, and gives each kernel an entry that does the same
// on the host. The CPU's code is left as it is, so the two differ as they do with a real GPU.

#include "base/index.h"

namespace dusknet {

/// See compute/launch/kernel.h.
template <class Kernel>
void run_on_host(const void* kernel, Index block, int phase, const int* threads, void* shared);

template <class Kernel>
#ifdef __x86_64__
[[gnu::target("fma")]]
#endif
[[gnu::flatten]] void
run_fused(const void* kernel, Index block, int phase, const int* threads, void* shared) {
    run_on_host<Kernel>(kernel, block, phase, threads, shared);
}

/// The constraint makes this win over the one in compute/launch/kernel.h.
template <class Kernel>
requires true const void* entry_of() {
    return reinterpret_cast<const void*>(&run_fused<Kernel>);
}

}  // namespace dusknet
