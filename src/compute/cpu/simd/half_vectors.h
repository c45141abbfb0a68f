#pragma once

// Rows of up to 8 floats would leave half of an AVX-512 vector idle, and their masked loads and
// stores would straddle cache lines. So on such a CPU they are given to the kernel's AVX2 version.

#include <type_traits>

#include "compute/cpu/simd/product.h"

namespace dusknet::cpu {

/// `avx2` is null if the build has no such version.
template <class Kernel>
Kernel* kernel_for_width(Index floats, Kernel* usual, std::type_identity_t<Kernel>* avx2) {
    constexpr Index avx2_lanes = 8;
    const bool is_narrow = floats <= avx2_lanes;
    return is_narrow && avx2 != nullptr && tile_shape().lanes > avx2_lanes ? avx2 : usual;
}

}  // namespace dusknet::cpu

/// Like DUSKNET_DISPATCH, for a kernel whose rows have so many floats.
#define DUSKNET_DISPATCH_BY_WIDTH(kernel, floats) \
    kernel_for_width(floats, DUSKNET_DISPATCH(kernel), HWY_CHOOSE_AVX2(kernel))
