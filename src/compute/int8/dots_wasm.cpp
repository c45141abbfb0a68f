#include "compute/int8/dot_tiles.h"

#if HWY_ARCH_WASM

#include <wasm_simd128.h>

namespace dusknet::cpu {
namespace {
namespace simd128 {

/// Four columns in two halves. WebAssembly multiplies 16-bit values, and adds pairs of products.
struct Halves {
    v128_t low;
    v128_t high;
};

using Sums = Halves;
constexpr int tile_rows = 4;
constexpr int tile_vectors = 1;
constexpr Index vector_lanes = 4;
constexpr int steps_at_once = 1;

HWY_INLINE Sums load_sums(const std::int32_t* from) {
    return {wasm_u64x2_load32x2(from), wasm_u64x2_load32x2(from + 2)};
}

HWY_INLINE void store(Sums sums, std::int32_t* to) {
    wasm_v128_store(to, wasm_i32x4_add(wasm_i32x4_shuffle(sums.low, sums.high, 0, 2, 4, 6),
                                       wasm_i32x4_shuffle(sums.low, sums.high, 1, 3, 5, 7)));
}

HWY_INLINE Halves load_panel(const std::int8_t* from) {
    return {wasm_i16x8_load8x8(from), wasm_i16x8_load8x8(from + 8)};
}

HWY_INLINE const std::uint8_t* load_values(const std::uint8_t* from) {
    return from;
}

HWY_INLINE v128_t repeat(const std::uint8_t* values, Index /*step*/) {
    return wasm_u16x8_extend_low_u8x16(wasm_i32x4_splat(four_bytes(values)));
}

HWY_INLINE Sums add_dots(Sums sums, v128_t a, Halves b) {
    return {wasm_i32x4_add(sums.low, wasm_i32x4_dot_i16x8(a, b.low)),
            wasm_i32x4_add(sums.high, wasm_i32x4_dot_i16x8(a, b.high))};
}

#include "compute/int8/dot_tile-inl.h"

}  // namespace simd128
}  // namespace

std::vector<DotKernel> vector_dot_kernels() {
    return {{"int8 simd128", simd128::tile_rows, 4, 4, 0, 0, simd128::multiply}};
}

}  // namespace dusknet::cpu

#endif
