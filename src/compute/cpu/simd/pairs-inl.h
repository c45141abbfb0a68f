// Vectors of pairs of bf16; see pairs.h. Compiled once for each instruction set.

#include "compute/cpu/simd/each_target.h"

#if defined(DUSKNET_PAIRS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUSKNET_PAIRS_INL_H
#undef DUSKNET_PAIRS_INL_H
#else
#define DUSKNET_PAIRS_INL_H
#endif

#include "compute/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {

// pair_lanes() pairs each lane of `first` with the same lane of `second`. pair_neighbours() pairs
// lanes 0 and 1, 2 and 3 and so on, through `first` and then `second`. add_pair_products() adds the
// two products of each lane's pairs to its sum.
#if HWY_TARGET == HWY_AVX3

// These are in assembly, so that AVX512-BF16 needs no target of its own, and no copy of each
// kernel.
HWY_INLINE Vector pair_neighbours(Vector first, Vector second) {
    Vector pairs;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(pairs.raw) : "v"(first.raw), "v"(second.raw));
    return pairs;
}

HWY_INLINE Vector pair_lanes(Vector first, Vector second) {
    const __m512i order =
        _mm512_set_epi16(31, 15, 30, 14, 29, 13, 28, 12, 27, 11, 26, 10, 25, 9, 24, 8, 23, 7, 22, 6,
                         21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    const __m512i halves = _mm512_castps_si512(pair_neighbours(first, second).raw);
    return {_mm512_castsi512_ps(_mm512_permutexvar_epi16(order, halves))};
}

HWY_INLINE Vector add_pair_products(Vector a, Vector b, Vector sums) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
}

#else

using Words = hn::RebindToUnsigned<Floats>;

HWY_INLINE Vector first_of(Vector pairs) {
    return hn::BitCast(Floats{}, hn::ShiftLeft<16>(hn::BitCast(Words{}, pairs)));
}

HWY_INLINE Vector second_of(Vector pairs) {
    return hn::And(pairs, hn::BitCast(Floats{}, hn::Set(Words{}, 0xffff0000)));
}

/// Rounds a finite value to the nearest, and a tie to the even one.
HWY_INLINE hn::Vec<Words> bf16_bits(Vector value) {
    const auto bits = hn::BitCast(Words{}, value);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(Words{}, 1));
    return hn::ShiftRight<16>(hn::Add(hn::Add(bits, odd), hn::Set(Words{}, 0x7fff)));
}

HWY_INLINE Vector pair_lanes(Vector first, Vector second) {
    return hn::BitCast(Floats{}, hn::Or(bf16_bits(first), hn::ShiftLeft<16>(bf16_bits(second))));
}

HWY_INLINE Vector pair_neighbours(Vector first, Vector second) {
#if HWY_TARGET == HWY_SCALAR
    return pair_lanes(first, second);
#else
    return pair_lanes(hn::ConcatEven(Floats{}, second, first),
                      hn::ConcatOdd(Floats{}, second, first));
#endif
}

HWY_INLINE Vector add_pair_products(Vector a, Vector b, Vector sums) {
    return hn::MulAdd(first_of(a), first_of(b), hn::MulAdd(second_of(a), second_of(b), sums));
}

#endif

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
