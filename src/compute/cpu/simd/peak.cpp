#include "compute/cpu/simd/peak.h"

#include "compute/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// Runs sum = step(sum, i) for each vector of `count` floats, on so many `chains` of sums that none
/// waits for its last result.
template <int chains, class Step>
HWY_INLINE float run_chains(Index count, const Step& step) {
    Vector sums[chains];
    for_tile<chains, 1>([&](int j, int) DUSKNET_LAMBDA { sums[j] = splat(static_cast<float>(j)); });
    for (Index i = 0; i < count; i += chains * lanes) {
        for_tile<chains, 1>([&](int j, int)
                                DUSKNET_LAMBDA { sums[j] = step(sums[j], i + j * lanes); });
    }
    Vector total = zero();
    for_tile<chains, 1>([&](int j, int) DUSKNET_LAMBDA { total = hn::Add(total, sums[j]); });
    return hn::GetLane(hn::SumOfLanes(Floats{}, total));
}

}  // namespace

float spend_multiply_adds(Index count) {
    const Vector factor = splat(1 / static_cast<float>(count));
    return run_chains < has_32_registers ? 24 : 12 > (count, [&](Vector sum, Index) DUSKNET_LAMBDA {
                                                    return hn::MulAdd(sum, factor, sum);
                                                });
}

float read_floats(const float* values, Index count) {
    return run_chains<8>(
        count, [&](Vector sum, Index i) DUSKNET_LAMBDA { return hn::Add(sum, load(values + i)); });
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

float spend_multiply_adds(Index count) {
    return DUSKNET_DISPATCH(spend_multiply_adds)(count);
}

float read_floats(const float* values, Index count) {
    return DUSKNET_DISPATCH(read_floats)(values, count);
}

}  // namespace dusknet::cpu
#endif
