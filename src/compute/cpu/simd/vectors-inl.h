// Vector helpers. Like the files that use it, this is compiled once for each instruction set.

#include "compute/cpu/simd/each_target.h"

#if defined(DUSKNET_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUSKNET_VECTORS_INL_H
#undef DUSKNET_VECTORS_INL_H
#else
#define DUSKNET_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include "base/index.h"
#include "compute/cpu/simd/dispatch.h"
#include "compute/formulas/activation.h"

/// Loops over a register tile must unroll completely, or the tile lives in memory.
#define DUSKNET_UNROLL _Pragma("GCC unroll 36")

/// For the lambdas of a kernel: compiled for its instruction set, and always inlined.
#define DUSKNET_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

// These have as many lanes as a Vector.
using Integers = hn::RebindToSigned<Floats>;
using NarrowBytes = hn::Rebind<std::uint8_t, Floats>;

constexpr Index lanes = hn::MaxLanes(Floats{});

constexpr bool has_32_registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;

/// In a cache line.
constexpr Index line_floats = 16;

/// Given in place of a count of lanes where all are known to be in use.
struct AllLanes {};

HWY_INLINE Vector zero() {
    return hn::Zero(Floats{});
}

HWY_INLINE Vector splat(float value) {
    return hn::Set(Floats{}, value);
}

HWY_INLINE Vector load(const float* from, AllLanes /*count*/ = {}) {
    return hn::LoadU(Floats{}, from);
}

HWY_INLINE void store(Vector value, float* to, AllLanes /*count*/ = {}) {
    hn::StoreU(value, Floats{}, to);
}

HWY_INLINE hn::Vec<Integers> load_widened(const std::uint8_t* from) {
    return hn::PromoteTo(Integers{}, hn::LoadU(NarrowBytes{}, from));
}

// Loads and stores of the first `count` lanes touch no other memory. Other lanes load as zero.
#if (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2) && !HWY_IS_ASAN

HWY_INLINE Vector load_part(const float* from, Index count) {
    return hn::MaskedLoad(hn::FirstN(Floats{}, count), Floats{}, from);
}

#if HWY_TARGET == HWY_AVX3
HWY_INLINE void store_part(Vector value, float* to, Index count) {
    hn::BlendedStore(value, hn::FirstN(Floats{}, count), Floats{}, to);
}
#else
/// AVX2's masked store takes some twenty cycles on AMD's CPUs, so this stores 4, 2 and 1 lanes.
[[maybe_unused]] static HWY_NOINLINE void store_in_pieces(Vector value, float* to, Index count) {
    const hn::Half<Floats> four;
    const hn::Half<decltype(four)> two;
    const hn::Half<decltype(two)> one;
    auto quad = hn::LowerHalf(four, value);
    if ((count & 4) != 0) {
        hn::StoreU(quad, four, to);
        quad = hn::UpperHalf(four, value);
    }
    auto pair = hn::LowerHalf(two, quad);
    if ((count & 2) != 0) {
        hn::StoreU(pair, two, to + (count & 4));
        pair = hn::UpperHalf(two, quad);
    }
    if ((count & 1) != 0) {
        hn::StoreU(hn::LowerHalf(one, pair), one, to + (count & 6));
    }
}

HWY_INLINE void store_part(Vector value, float* to, Index count) {
    const hn::Half<Floats> four;
    if (count == 4) {  // by far the most common
        hn::StoreU(hn::LowerHalf(four, value), four, to);
    } else {
        store_in_pieces(value, to, count);
    }
}
#endif

#else

// Only a row's last vector comes here. Inlined, these would be most of a kernel's code. They are
// static so that the compiler knows which registers a call leaves alone.
[[maybe_unused]] static HWY_NOINLINE Vector load_part(const float* from, Index count) {
    float padded[lanes] = {};
    for (Index i = 0; i < lanes - 1; ++i) {
        padded[i] = i < count ? from[i] : 0;
    }
    return load(padded);
}

[[maybe_unused]] static HWY_NOINLINE void store_part(Vector value, float* to, Index count) {
    float padded[lanes];
    store(value, padded);
    for (Index i = 0; i < lanes - 1; ++i) {
        if (i < count) {
            to[i] = padded[i];
        }
    }
}

#endif

/// Whether load_part() and store_part() take a whole vector too, at no cost.
constexpr bool masks_are_free = HWY_TARGET == HWY_AVX3 && !HWY_IS_ASAN;

HWY_INLINE Vector load(const float* from, Index count) {
    return !masks_are_free && count == lanes ? load(from) : load_part(from, count);
}

HWY_INLINE void store(Vector value, float* to, Index count) {
    if (!masks_are_free && count == lanes) {
        store(value, to);
    } else {
        store_part(value, to, count);
    }
}

/// Calls body(column, count of lanes) for each vector of a row.
template <class Body>
HWY_INLINE void for_each_vector(Index columns, const Body& body) {
    Index column = 0;
    for (; column + lanes <= columns; column += lanes) {
        body(column, AllLanes{});
    }
    if (column < columns) {
        body(column, columns - column);
    }
}

/// Without this, a compiler may load the vector again for each instruction that uses it, or merge
/// the instruction that made it into the next.
template <class AnyVector>
HWY_INLINE void keep_in_register([[maybe_unused]] AnyVector& value) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    asm("" : "+v"(value.raw));
#elif HWY_ARCH_ARM_A64
    asm("" : "+w"(value.raw));
#endif
}

/// Keeps the compiler from taking an address apart, and adding it up again at each use.
template <class Value>
HWY_INLINE Value* settled(Value* address) {
    asm("" : "+r"(address));
    return address;
}

/// The values are those that __builtin_prefetch takes.
enum class Cache { l2 = 2, l1 = 3 };

/// Asks for whole cache lines, which need not exist, and returns the address after them.
template <Cache cache = Cache::l2>
HWY_INLINE const float* prefetch(const float* from, Index floats) {
    for (Index i = 0; i < floats; i += line_floats) {
        __builtin_prefetch(from + i, 0, static_cast<int>(cache));
    }
    return from + floats;
}

/// max(slope * x, x), which leaves NaN as it is.
HWY_INLINE Vector rectify(Vector x, Vector slope) {
    return hn::Max(hn::Mul(x, slope), x);
}

/// Whether Min and Max give their second operand back if it is NaN. On Arm they pick the number.
constexpr bool passes_second_nan =
    HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4;

/// at_least(), at_most(), relu() and relu6() leave NaN as it is.
HWY_INLINE Vector at_least(float bound, Vector x) {
    if constexpr (passes_second_nan) {
        return hn::Max(splat(bound), x);
    }
    return hn::IfThenElse(hn::Lt(x, splat(bound)), splat(bound), x);
}

HWY_INLINE Vector at_most(float bound, Vector x) {
    if constexpr (passes_second_nan) {
        return hn::Min(splat(bound), x);
    }
    return hn::IfThenElse(hn::Gt(x, splat(bound)), splat(bound), x);
}

HWY_INLINE Vector relu(Vector x) {
    return at_least(0, x);
}

HWY_INLINE Vector relu6(Vector x) {
    return at_most(6, relu(x));
}

/// The hard sigmoid, except that it may turn NaN into a number.
HWY_INLINE Vector hard_gate(Vector x) {
    const Vector line = hn::MulAdd(x, splat(hard_sigmoid_slope), splat(0.5F));
    return hn::Min(hn::Max(line, zero()), splat(1));
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
