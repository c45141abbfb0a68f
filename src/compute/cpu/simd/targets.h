#pragma once

#ifdef DUSKNET_SSE4
#define DUSKNET_X86_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_SSE4)
#else
#define DUSKNET_X86_TARGETS (HWY_AVX3 | HWY_AVX2)
#endif

// The instruction sets that kernels are compiled for: those for x86, NEON and plain C++.
// Vectors of SVE and RISC-V have no size at compile time, so they cannot form register tiles.
// The other sets would add build time and no speed. Later versions of Highway have a second
// NEON target, the baseline, in the bit after HWY_NEON.
#define HWY_DISABLED_TARGETS \
    (~(DUSKNET_X86_TARGETS | HWY_NEON | (HWY_NEON << 1) | HWY_EMU128 | HWY_SCALAR))

// What hwy/foreach_target.h includes for each of them: the file that the compiler was given, which
// is one kernel's source or several joined.
#define HWY_TARGET_INCLUDE __BASE_FILE__
