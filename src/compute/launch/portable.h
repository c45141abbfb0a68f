#pragma once

/// Marks a function that compiles for the host and for a GPU. Constexpr functions need no mark.
#ifdef __CUDACC__
#define DUSKNET_PORTABLE __host__ __device__
#else
#define DUSKNET_PORTABLE
#endif

/// Unrolls the next loop on a GPU, where an array stays in registers only if its indices are known.
#ifdef __CUDA_ARCH__
#define DUSKNET_UNROLL_ON_GPU _Pragma("unroll")
#else
#define DUSKNET_UNROLL_ON_GPU
#endif
