#include "compute/cpu/simd/rows.h"

#include "compute/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {

void copy_rows(Range rows, Index channels, const float* x, Index x_stride, float* y,
               Index y_stride) {
    for (Index row = rows.begin; row < rows.end; ++row) {
        for_each_vector(channels, [&](Index c, auto count) DUSKNET_LAMBDA {
            store(load(x + row * x_stride + c, count), y + row * y_stride + c, count);
        });
    }
}

void shuffle_rows(Range rows, Index channels, Index groups, const float* x, float* y,
                  bool accumulate) {
    const Index length = channels / groups;
    for (Index row = rows.begin; row < rows.end; ++row) {
        const float* from = x + row * channels;
        float* to = y + row * channels;
        if (groups == 2 && !accumulate && length >= lanes) {  // the usual case
            for (Index begin = 0; begin < length; begin += lanes) {
                const Index i = std::min(begin, length - lanes);  // the last vector overlaps
                hn::StoreInterleaved2(load(from + i), load(from + length + i), Floats{},
                                      to + 2 * i);
            }
            continue;
        }
        for (Index group = 0; group < groups; ++group) {
            for (Index i = 0; i < length; ++i) {
                float& target = to[i * groups + group];
                target = (accumulate ? target : 0) + from[group * length + i];
            }
        }
    }
}

void scale_rows(Range rows, const Shape& shape, const float* factors, const float* x, float* y) {
    const Index channels = shape.channels;
    const Index pixels = shape.pixels();
    for (Index row = rows.begin; row < rows.end;) {
        const Index sample = row / pixels;
        const float* of_sample = factors + sample * channels;
        for (const Index end = std::min(rows.end, (sample + 1) * pixels); row < end; ++row) {
            for_each_vector(channels, [&](Index c, auto count) DUSKNET_LAMBDA {
                const Index at = row * channels + c;
                store(hn::Mul(load(of_sample + c, count), load(x + at, count)), y + at, count);
            });
        }
    }
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void copy_rows(Range rows, Index channels, const float* x, Index x_stride, float* y,
               Index y_stride) {
    DUSKNET_DISPATCH(copy_rows)(rows, channels, x, x_stride, y, y_stride);
}

void shuffle_rows(Range rows, Index channels, Index groups, const float* x, float* y,
                  bool accumulate) {
    DUSKNET_DISPATCH(shuffle_rows)(rows, channels, groups, x, y, accumulate);
}

void scale_rows(Range rows, const Shape& shape, const float* factors, const float* x, float* y) {
    DUSKNET_DISPATCH(scale_rows)(rows, shape, factors, x, y);
}

}  // namespace dusknet::cpu
#endif
