#include "compute/int8/dot_tiles.h"

#if HWY_ARCH_ARM_A64

#include <arm_neon.h>

#include "base/system/cores.h"

namespace dusknet::cpu {
namespace {

constexpr int tile_rows = 5;
constexpr Index vector_lanes = 4;
constexpr int steps_at_once = 4;

/// Arm multiplies two signed bytes, so this subtracts 128 from each.
HWY_INLINE int8x16_t load_values(const std::uint8_t* from) {
    return vreinterpretq_s8_u8(veorq_u8(vld1q_u8(from), vdupq_n_u8(128)));
}

HWY_INLINE int8x16_t load_panel(const std::int8_t* from) {
    return vld1q_s8(from);
}

/// For CPUs without dot products, such as a Raspberry Pi 4's.
namespace neon_pairs {

/// Each column has two sums, of two products a step.
using Sums = int32x4x2_t;
constexpr int tile_vectors = 2;

HWY_INLINE Sums load_sums(const std::int32_t* from) {
    return vzipq_s32(vld1q_s32(from), vdupq_n_s32(0));
}

HWY_INLINE void store(Sums sums, std::int32_t* to) {
    vst1q_s32(to, vpaddq_s32(sums.val[0], sums.val[1]));
}

HWY_INLINE int8x16_t repeat(int8x16_t values, Index step) {
    return vreinterpretq_s8_s32(vdupq_n_s32(vreinterpretq_s32_s8(values)[step]));
}

/// In assembly, which keeps the compiler from forming more products than it has registers for.
HWY_INLINE Sums add_dots(Sums sums, int8x16_t a, int8x16_t b) {
    int16x8_t low;
    int16x8_t high;
    asm volatile(
        "smull %2.8h, %4.8b, %5.8b\n smull2 %3.8h, %4.16b, %5.16b\n"
        "sadalp %0.4s, %2.8h\n sadalp %1.4s, %3.8h"
        : "+w"(sums.val[0]), "+w"(sums.val[1]), "=&w"(low), "=&w"(high)
        : "w"(a), "w"(b));
    return sums;
}

#include "compute/int8/dot_tile-inl.h"

}  // namespace neon_pairs

#if HWY_COMPILER_CLANG
HWY_PUSH_ATTRIBUTES("dotprod")
#elif defined(__ARM_FEATURE_DOTPROD)  // the whole build has it, and may have more
HWY_PUSH_ATTRIBUTES("+dotprod")
#else
HWY_PUSH_ATTRIBUTES("arch=armv8.2-a+crypto+dotprod")
#endif
namespace neon_dots {

using Sums = int32x4_t;
constexpr int tile_vectors = 4;

HWY_INLINE Sums load_sums(const std::int32_t* from) {
    return vld1q_s32(from);
}

HWY_INLINE void store(Sums sums, std::int32_t* to) {
    vst1q_s32(to, sums);
}

/// The instruction itself picks a step's four bytes.
struct Step {
    int8x16_t values;
    Index number;
};

HWY_INLINE Step repeat(int8x16_t values, Index step) {
    return {values, step};
}

/// In assembly, because older compilers hide the intrinsic unless the whole file may use it.
template <int step = 0>
HWY_INLINE Sums add_dots(Sums sums, Step a, int8x16_t b) {
    if constexpr (step + 1 < steps_at_once) {
        if (a.number != step) {
            return add_dots<step + 1>(sums, a, b);
        }
    }
    asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sums) : "w"(b), "w"(a.values), "i"(step));
    return sums;
}

#include "compute/int8/dot_tile-inl.h"

}  // namespace neon_dots
HWY_POP_ATTRIBUTES

}  // namespace

std::vector<DotKernel> vector_dot_kernels() {
    std::vector<DotKernel> kernels;
    if (has_arm_dot_products()) {
        kernels.push_back({"int8 neon-dot", tile_rows, 16, 16, 0, 128, neon_dots::multiply});
    }
    kernels.push_back({"int8 neon", tile_rows, 8, 16, 0, 128, neon_pairs::multiply});
    return kernels;
}

}  // namespace dusknet::cpu

#endif
