#pragma once

// Choosing among a kernel's versions at run time. Highway's own way would need its library.

#include <type_traits>

#include "compute/cpu/instruction_set.h"

namespace dusknet::cpu {

/// A version that the build lacks is null.
template <class Kernel>
Kernel* kernel_in_use(Kernel* baseline, std::type_identity_t<Kernel>* sse4,
                      std::type_identity_t<Kernel>* avx2, std::type_identity_t<Kernel>* avx512) {
    Kernel* const versions[] = {avx512, avx2, sse4, baseline};
    Kernel* const chosen = versions[static_cast<int>(vector_level())];
    return chosen != nullptr ? chosen : baseline;
}

}  // namespace dusknet::cpu

/// The kernel for the instruction set in use.
#define DUSKNET_DISPATCH(kernel)                                                         \
    ::dusknet::cpu::kernel_in_use(&HWY_STATIC_DISPATCH(kernel), HWY_CHOOSE_SSE4(kernel), \
                                  HWY_CHOOSE_AVX2(kernel), HWY_CHOOSE_AVX3(kernel))
