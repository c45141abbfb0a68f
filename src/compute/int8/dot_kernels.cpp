#include "compute/int8/dot_kernels.h"

#include <hwy/base.h>

#include <array>
#include <cstring>

#if HWY_ARCH_X86_64
#include <cpuid.h>
#include <immintrin.h>
#elif HWY_ARCH_ARM_A64
#include <arm_neon.h>
#include <sys/auxv.h>
#endif

#include "compute/cpu/instruction_set.h"
#include "compute/int8/quantized_weights.h"

/// A loop over a register tile, which must unroll completely.
#define DUSKNET_EACH(index, count) \
    _Pragma("GCC unroll 8") for (Index index = 0; (index) < (count); ++(index))

namespace dusknet::cpu {
namespace {

/// Rows past the end repeat the last.
template <int rows>
HWY_INLINE std::array<const std::uint8_t*, rows> rows_of_tile(const DotProduct& p, Index first) {
    std::array<const std::uint8_t*, rows> starts{};
    DUSKNET_EACH(r, rows) {
        starts[r] = p.a + p.a_rows[std::min(first + r, p.rows - 1)];
    }
    return starts;
}

/// Each tile prefetches a quarter of a panel, from here on.
HWY_INLINE const std::int8_t* next_panel(const DotProduct& p, Index columns) {
    return p.b + std::ssize(p.a_runs) * p.run_length * columns;
}

HWY_INLINE std::int32_t four_bytes(const std::uint8_t* from) {
    std::int32_t bytes = 0;
    std::memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

constexpr Index plain_columns = 16;

void multiply_plainly(const DotProduct& p) {
    for (Index row = 0; row < p.rows; ++row) {
        std::array<std::int32_t, plain_columns> sums{};
        std::copy_n(p.start, plain_columns, sums.begin());
        const std::int8_t* b = p.b;
        for (const Index run : p.a_runs) {
            const std::uint8_t* a = p.a + p.a_rows[row] + run;
            for (Index k = 0; k < p.run_length; k += step_values) {
                for (std::int32_t& sum : sums) {
                    sum += a[k] * b[0] + a[k + 1] * b[1] + a[k + 2] * b[2] + a[k + 3] * b[3];
                    b += step_values;
                }
            }
        }
        std::copy(sums.begin(), sums.end(), p.sums + row * sums_stride);
    }
}

#if HWY_ARCH_X86_64

HWY_PUSH_ATTRIBUTES("avx2")
namespace avx2 {

using Sums = __m256i;
constexpr int tile_rows = 5;
constexpr int tile_vectors = 2;

HWY_INLINE Sums load(const void* from) {
    return _mm256_loadu_si256(static_cast<const Sums*>(from));
}

HWY_INLINE void store(Sums sums, void* to) {
    _mm256_storeu_si256(static_cast<Sums*>(to), sums);
}

HWY_INLINE Sums repeat(std::int32_t bytes) {
    return _mm256_set1_epi32(bytes);
}

/// Keeps the compiler from putting off a sum, for which it has no registers.
HWY_INLINE Sums at_once(Sums sum) {
    asm volatile("" : "+x"(sum));
    return sum;
}

/// Adds neighbouring 16-bit sums to 32-bit ones.
HWY_INLINE Sums add_widened(Sums sums, Sums pairs) {
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

HWY_INLINE Sums add_dots(Sums sums, Sums a, Sums b) {
    return at_once(add_widened(sums, _mm256_maddubs_epi16(a, b)));
}

#include "compute/int8/dot_tile-inl.h"

/// The registers hold 16-bit sums, which are added to the 32-bit ones in memory every four steps.
void multiply_in_16_bits(const DotProduct& product) {
    constexpr Index vector_bytes = sizeof(Sums);
    constexpr Index vector_lanes = vector_bytes / 4;
    const DotProduct p = product;
    const std::int8_t* upcoming = next_panel(p, tile_vectors * vector_lanes);
    for (Index row = 0; row < p.rows; row += tile_rows) {
        const auto a = rows_of_tile<tile_rows>(p, row);
        std::int32_t* sums = p.sums + row * sums_stride;
        DUSKNET_EACH(r, tile_rows) {
            DUSKNET_EACH(v, tile_vectors) {
                store(load(p.start + v * vector_lanes), sums + r * sums_stride + v * vector_lanes);
            }
        }
        const std::int8_t* b = p.b;
        for (const Index run : p.a_runs) {
            for (Index k = run; k < run + p.run_length; k += most_summed_steps * step_values) {
                __builtin_prefetch(upcoming, 0, 2);
                upcoming += most_summed_steps * tile_vectors * vector_lanes;
                Sums pairs[tile_rows][tile_vectors];
                DUSKNET_EACH(step, most_summed_steps) {
                    const Sums panel[tile_vectors] = {at_once(load(b)),
                                                      at_once(load(b + vector_bytes))};
                    b += tile_vectors * vector_bytes;
                    DUSKNET_EACH(r, tile_rows) {
                        const Sums values = repeat(four_bytes(a[r] + k + step * step_values));
                        DUSKNET_EACH(v, tile_vectors) {
                            const Sums more = _mm256_maddubs_epi16(values, panel[v]);
                            pairs[r][v] =
                                at_once(step == 0 ? more : _mm256_add_epi16(pairs[r][v], more));
                        }
                    }
                }
                DUSKNET_EACH(r, tile_rows) {
                    DUSKNET_EACH(v, tile_vectors) {
                        std::int32_t* at = sums + r * sums_stride + v * vector_lanes;
                        store(add_widened(load(at), pairs[r][v]), at);
                    }
                }
            }
        }
    }
}

}  // namespace avx2
HWY_POP_ATTRIBUTES

HWY_PUSH_ATTRIBUTES("avx2,avxvnni")
namespace avx_vnni {

using avx2::load, avx2::store, avx2::repeat, avx2::Sums;
constexpr int tile_rows = 6;
constexpr int tile_vectors = 2;

HWY_INLINE Sums add_dots(Sums sums, Sums a, Sums b) {
    return avx2::at_once(_mm256_dpbusd_avx_epi32(sums, a, b));
}

#include "compute/int8/dot_tile-inl.h"

}  // namespace avx_vnni
HWY_POP_ATTRIBUTES

HWY_PUSH_ATTRIBUTES("avx512f,avx512vnni")
namespace avx512_vnni {

using Sums = __m512i;
constexpr int tile_rows = 7;  // which divides the sides of most networks' tensors
constexpr int tile_vectors = 2;

HWY_INLINE Sums load(const void* from) {
    return _mm512_loadu_si512(from);
}

HWY_INLINE void store(Sums sums, void* to) {
    _mm512_storeu_si512(to, sums);
}

HWY_INLINE Sums repeat(std::int32_t bytes) {
    return _mm512_set1_epi32(bytes);
}

/// With the intrinsic, GCC copies each sum to another register and back at every step.
HWY_INLINE Sums add_dots(Sums sums, Sums a, Sums b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

#include "compute/int8/dot_tile-inl.h"

}  // namespace avx512_vnni
HWY_POP_ATTRIBUTES

std::vector<DotKernel> vector_kernels() {
    // Asking the CPU is slow in a virtual machine, so it is done once.
    static const std::array has_vnni = [] {
        std::array<unsigned, 4> first{};
        std::array<unsigned, 4> second{};
        __get_cpuid_count(7, 0, first.data(), &first[1], &first[2], &first[3]);
        __get_cpuid_count(7, 1, second.data(), &second[1], &second[2], &second[3]);
        return std::array{(first[2] >> 11 & 1) != 0, (second[0] >> 4 & 1) != 0};
    }();
    const auto [in_512_bits, in_256_bits] = has_vnni;
    const std::string_view set = instruction_set();
    std::vector<DotKernel> kernels;
    if (set == "avx512" && in_512_bits) {
        kernels.push_back(
            {"int8 avx512-vnni", avx512_vnni::tile_rows, 32, 0, 0, avx512_vnni::multiply});
    }
    if (set == "avx512" || set == "avx2") {
        if (in_256_bits && set == instruction_sets().front()) {
            kernels.push_back({"int8 avx-vnni", avx_vnni::tile_rows, 16, 0, 0, avx_vnni::multiply});
        }
        kernels.push_back(
            {"int8 avx2", avx2::tile_rows, 16, most_summed_steps, 0, avx2::multiply_in_16_bits});
        kernels.push_back({"int8 avx2 pairs", avx2::tile_rows, 16, 1, 0, avx2::multiply});
    }
    return kernels;
}

#elif HWY_ARCH_ARM_A64

#if HWY_COMPILER_CLANG
HWY_PUSH_ATTRIBUTES("dotprod")
#elif defined(__ARM_FEATURE_DOTPROD)  // the whole build has it, and may have more
HWY_PUSH_ATTRIBUTES("+dotprod")
#else
HWY_PUSH_ATTRIBUTES("arch=armv8.2-a+crypto+dotprod")
#endif
namespace neon {

using Sums = int32x4_t;
constexpr int tile_rows = 5;
constexpr int tile_vectors = 4;

HWY_INLINE Sums load(const void* from) {
    return vreinterpretq_s32_s8(vld1q_s8(static_cast<const std::int8_t*>(from)));
}

HWY_INLINE void store(Sums sums, std::int32_t* to) {
    vst1q_s32(to, sums);
}

/// Arm's dot product takes two signed operands, so this subtracts 128 from each byte.
HWY_INLINE Sums repeat(std::int32_t bytes) {
    return veorq_s32(vdupq_n_s32(bytes), vreinterpretq_s32_u8(vdupq_n_u8(128)));
}

/// In assembly, because older compilers hide the intrinsic unless the whole file may use it.
HWY_INLINE Sums add_dots(Sums sums, Sums a, Sums b) {
    asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(a), "w"(b));
    return sums;
}

#include "compute/int8/dot_tile-inl.h"

}  // namespace neon
HWY_POP_ATTRIBUTES

std::vector<DotKernel> vector_kernels() {
    if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) == 0) {
        return {};
    }
    return {{"int8 neon-dot", neon::tile_rows, 16, 0, 128, neon::multiply}};
}

#else

std::vector<DotKernel> vector_kernels() {
    return {};
}

#endif

}  // namespace

std::vector<DotKernel> dot_kernels() {
    std::vector<DotKernel> kernels = vector_kernels();
    kernels.push_back({"int8 plain", 1, plain_columns, 0, 0, multiply_plainly});
    return kernels;
}

DotKernel choose_dot_kernel(Index safe_summed_steps) {
    const std::vector<DotKernel> kernels = dot_kernels();
    return *std::ranges::find_if(
        kernels, [&](const DotKernel& kernel) { return kernel.summed_steps <= safe_summed_steps; });
}

}  // namespace dusknet::cpu
