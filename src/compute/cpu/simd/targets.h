#pragma once

#ifdef DUSKNET_SSE4
#define DUSKNET_X86_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_SSE4)
#else
#define DUSKNET_X86_TARGETS (HWY_AVX3 | HWY_AVX2)
#endif

// On x86, kernels are compiled for those sets and as plain C++. Others would add build time and no
// speed. Elsewhere they are compiled once, for NEON or WebAssembly. Vectors of SVE and RISC-V have
// no size at compile time, so they cannot form register tiles. Later versions of Highway have a
// second NEON target, the baseline, in the bit after HWY_NEON.
#define HWY_DISABLED_TARGETS \
    (~(DUSKNET_X86_TARGETS | HWY_NEON | (HWY_NEON << 1) | HWY_WASM | HWY_EMU128 | HWY_SCALAR))

#if !defined(__x86_64__) && !defined(__i386__) && !defined(HWY_COMPILE_ONLY_STATIC)
#define HWY_COMPILE_ONLY_STATIC
#endif

// What hwy/foreach_target.h includes for each of them: the file that the compiler was given, which
// is one kernel's source or several joined.
#define HWY_TARGET_INCLUDE __BASE_FILE__
