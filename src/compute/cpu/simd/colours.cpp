#include "compute/cpu/simd/colours.h"

#include "compute/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {

Index recolour_pixels(float* pixels, Index count, float hue, float saturation, float exposure) {
    const auto within_unit = [](Vector x) DUSKNET_LAMBDA {
        return hn::Min(hn::Max(x, zero()), splat(1));
    };
    Index done = 0;
    for (; done + lanes <= count; done += lanes) {
        Vector red;
        Vector green;
        Vector blue;
        hn::LoadInterleaved3(Floats{}, pixels + 3 * done, red, green, blue);
        const Vector most = hn::Max(hn::Max(red, green), blue);
        const Vector chroma = hn::Sub(most, hn::Min(hn::Min(red, green), blue));
        const auto by_greatest = [&](Vector if_red, Vector if_green,
                                     Vector if_blue) DUSKNET_LAMBDA {
            return hn::IfThenElse(hn::Eq(red, most), if_red,
                                  hn::IfThenElse(hn::Eq(green, most), if_green, if_blue));
        };
        const Vector lean =
            by_greatest(hn::Sub(green, blue), hn::Sub(blue, red), hn::Sub(red, green));
        const Vector sixths = hn::Add(by_greatest(zero(), splat(2), splat(4)),
                                      hn::Div(lean, hn::Max(chroma, splat(1e-30F))));
        const auto level = [&](float start) DUSKNET_LAMBDA {
            Vector place = hn::Add(sixths, splat(6 * hue + start));
            place = hn::NegMulAdd(hn::Floor(hn::Mul(place, splat(1.0F / 6))), splat(6), place);
            const Vector lack = within_unit(hn::Min(place, hn::Sub(splat(4), place)));
            const Vector kept = hn::NegMulAdd(hn::Mul(splat(saturation), chroma), lack, most);
            return within_unit(hn::Mul(splat(exposure), kept));
        };
        hn::StoreInterleaved3(level(5), level(3), level(1), Floats{}, pixels + 3 * done);
    }
    return done;
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

Index recolour_pixels(float* pixels, Index count, float hue, float saturation, float exposure) {
    return DUSKNET_DISPATCH(recolour_pixels)(pixels, count, hue, saturation, exposure);
}

}  // namespace dusknet::cpu
#endif
