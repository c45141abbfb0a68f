#pragma once

// How far apart two turned boxes are, by Llerena et al., "Gaussian Bounding Boxes and Probabilistic
// Intersection-over-Union" (2021). Each box is taken for the Gaussian that has its moments.

#include "compute/formulas/turned_coding.h"

namespace dusknet {

template <class Number>
struct BoxCovariance {
    Number xx;
    Number yy;
    Number xy;

    DUSKNET_PORTABLE static BoxCovariance of(const Turned<Number>& box) {
        const Number across = box.width * box.width * (1.0F / 24);
        const Number down = box.height * box.height * (1.0F / 24);
        const Number tilt = (across - down) * cosine(box.angle * 2.0F);
        return {across + down + tilt, across + down - tilt,
                (across - down) * sine(box.angle * 2.0F)};
    }
};

/// The Hellinger distance, from 0 to 1. ProbIoU is 1 less this.
template <class Number>
DUSKNET_PORTABLE Number gaussian_distance(const Turned<Number>& box, const Turned<float>& truth) {
    using std::abs;
    using std::exp;
    using std::log;
    using std::sqrt;
    const auto own = BoxCovariance<Number>::of(box);
    const auto other = BoxCovariance<float>::of(truth);
    const Number xx = (own.xx + other.xx) * 0.5F;
    const Number yy = (own.yy + other.yy) * 0.5F;
    const Number xy = (own.xy + other.xy) * 0.5F;
    const Number x = box.x + -truth.x;
    const Number y = box.y + -truth.y;
    const Number determinant = abs(xx * yy - xy * xy) + 1e-6F;
    const Number alone = box.width * box.height * (truth.width * truth.height / 144) + 1e-6F;
    const Number bhattacharyya =
        (yy * x * x + xx * y * y - xy * x * y * 2.0F) / determinant * 0.125F +
        log(determinant / alone) * 0.5F;
    return sqrt(exp(abs(bhattacharyya) * -1.0F) * -1.0F + 1.0001F);
}

}  // namespace dusknet
