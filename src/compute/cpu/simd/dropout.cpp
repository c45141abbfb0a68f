#include "compute/cpu/simd/dropout.h"

#include "compute/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {

void apply_dropout(Range range, float probability, Random random, Index first_draw,
                   DropoutArrays arrays) {
    constexpr Index piece = 256;
    float draws[piece];
    float values[piece];
    for (Index first = range.begin; first < range.end; first += piece) {
        // The compiler vectorizes this where the instruction set multiplies 64-bit integers.
        for (Index i = 0; i < piece; ++i) {
            draws[i] = random.uniform(first_draw + first + i);
        }
        const Index length = std::min(piece, range.end - first);
        for_each_vector(length, [&](Index i, auto count) DUSKNET_LAMBDA {
            const Vector factor = hn::IfThenElseZero(hn::Ge(load(draws + i), splat(probability)),
                                                     splat(1 / (1 - probability)));
            store(hn::Mul(load(arrays.x + first + i, count), factor), values + i);
        });
        // In a pass of its own, the sum cannot fuse with the product, which would round otherwise.
        for_each_vector(length, [&](Index i, auto count) DUSKNET_LAMBDA {
            float* y = arrays.y + first + i;
            const Vector kept = load(values + i);
            store(arrays.accumulate ? hn::Add(load(y, count), kept) : kept, y, count);
        });
    }
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void apply_dropout(Range range, float probability, Random random, Index first_draw,
                   DropoutArrays arrays) {
    DUSKNET_DISPATCH(apply_dropout)(range, probability, random, first_draw, arrays);
}

}  // namespace dusknet::cpu
#endif
