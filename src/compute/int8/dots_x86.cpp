#include "compute/int8/dot_tiles.h"

#if HWY_ARCH_X86_64

#include <cpuid.h>
#include <immintrin.h>

#include "compute/cpu/instruction_set.h"

namespace dusknet::cpu {
namespace {

/// They stay in memory, from where a broadcast is free.
HWY_INLINE const std::uint8_t* load_values(const std::uint8_t* from) {
    return from;
}

HWY_PUSH_ATTRIBUTES("avx2")
namespace avx2 {

using Sums = __m256i;
constexpr int tile_rows = 5;
constexpr int tile_vectors = 2;
constexpr Index vector_lanes = sizeof(Sums) / 4;
constexpr int steps_at_once = 1;

HWY_INLINE Sums load_sums(const void* from) {
    return _mm256_loadu_si256(static_cast<const Sums*>(from));
}

HWY_INLINE Sums load_panel(const std::int8_t* from) {
    return load_sums(from);
}

HWY_INLINE void store(Sums sums, void* to) {
    _mm256_storeu_si256(static_cast<Sums*>(to), sums);
}

HWY_INLINE Sums repeat(const std::uint8_t* values, Index step) {
    return _mm256_set1_epi32(four_bytes(values + step * step_values));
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
    const DotProduct p = product;
    const std::int8_t* upcoming = next_panel(p, tile_vectors * vector_lanes);
    for (Index row = 0; row < p.rows; row += tile_rows) {
        const auto a = rows_of_tile<tile_rows>(p, row);
        std::int32_t* sums = p.sums + row * sums_stride;
        DUSKNET_EACH(r, tile_rows) {
            DUSKNET_EACH(v, tile_vectors) {
                store(load_sums(p.start + v * vector_lanes),
                      sums + r * sums_stride + v * vector_lanes);
            }
        }
        const std::int8_t* b = p.b;
        for (const Index run : p.a_runs) {
            for (Index k = run; k < run + p.run_length; k += most_summed_steps * step_values) {
                __builtin_prefetch(upcoming, 0, 2);
                upcoming += most_summed_steps * tile_vectors * vector_lanes;
                Sums pairs[tile_rows][tile_vectors];
                DUSKNET_EACH(step, most_summed_steps) {
                    const Sums panel[tile_vectors] = {at_once(load_panel(b)),
                                                      at_once(load_panel(b + vector_bytes))};
                    b += tile_vectors * vector_bytes;
                    DUSKNET_EACH(r, tile_rows) {
                        const Sums values = repeat(a[r] + k, step);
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
                        store(add_widened(load_sums(at), pairs[r][v]), at);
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

using avx2::load_sums, avx2::load_panel, avx2::store, avx2::repeat, avx2::Sums;
constexpr int tile_rows = 6;
constexpr int tile_vectors = 2;
constexpr Index vector_lanes = sizeof(Sums) / 4;
constexpr int steps_at_once = 1;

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
constexpr Index vector_lanes = sizeof(Sums) / 4;
constexpr int steps_at_once = 1;

HWY_INLINE Sums load_sums(const void* from) {
    return _mm512_loadu_si512(from);
}

HWY_INLINE Sums load_panel(const std::int8_t* from) {
    return load_sums(from);
}

HWY_INLINE void store(Sums sums, void* to) {
    _mm512_storeu_si512(to, sums);
}

HWY_INLINE Sums repeat(const std::uint8_t* values, Index step) {
    return _mm512_set1_epi32(four_bytes(values + step * step_values));
}

/// With the intrinsic, GCC copies each sum to another register and back at every step.
HWY_INLINE Sums add_dots(Sums sums, Sums a, Sums b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

#include "compute/int8/dot_tile-inl.h"

}  // namespace avx512_vnni
HWY_POP_ATTRIBUTES

}  // namespace

std::vector<DotKernel> vector_dot_kernels() {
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
            {"int8 avx512-vnni", avx512_vnni::tile_rows, 32, 4, 0, 0, avx512_vnni::multiply});
    }
    if (set == "avx512" || set == "avx2") {
        if (in_256_bits && set == instruction_sets().front()) {
            kernels.push_back(
                {"int8 avx-vnni", avx_vnni::tile_rows, 16, 4, 0, 0, avx_vnni::multiply});
        }
        kernels.push_back({"int8 avx2", avx2::tile_rows, 16, 4 * most_summed_steps,
                           most_summed_steps, 0, avx2::multiply_in_16_bits});
        kernels.push_back({"int8 avx2 pairs", avx2::tile_rows, 16, 4, 1, 0, avx2::multiply});
    }
    return kernels;
}

}  // namespace dusknet::cpu

#endif
