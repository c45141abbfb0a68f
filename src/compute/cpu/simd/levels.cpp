#include "compute/cpu/simd/levels.h"

#include "compute/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {

Index add_weighted_bytes(const std::uint8_t* bytes, Index count, float weight, float* sums) {
    Index done = 0;
    for (; done + lanes <= count; done += lanes) {
        const Vector levels = hn::ConvertTo(Floats{}, load_widened(bytes + done));
        store(hn::MulAdd(levels, splat(weight), load(sums + done)), sums + done);
    }
    return done;
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

Index add_weighted_bytes(const std::uint8_t* bytes, Index count, float weight, float* sums) {
    return DUSKNET_DISPATCH(add_weighted_bytes)(bytes, count, weight, sums);
}

}  // namespace dusknet::cpu
#endif
