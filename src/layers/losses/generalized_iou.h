#pragma once

// The GIoU of Rezatofighi et al. (2019), with its true gradient. iou.h has Darknet's.

#include "image/box.h"
#include "layers/losses/box_extents.h"

namespace dusknet {

class GeneralizedIou {
public:
    constexpr GeneralizedIou(const Box& predicted, const Box& truth)
        : across_{predicted.left(), predicted.right(), truth.left(), truth.right()},
          down_{predicted.top(), predicted.bottom(), truth.top(), truth.bottom()},
          intersection_(across_.shared() * down_.shared()),
          union_(predicted.width * predicted.height + truth.width * truth.height - intersection_ +
                 least_area),
          hull_(across_.hull() * down_.hull() + least_area) {}

    constexpr float iou() const {
        return intersection_ / union_;
    }

    constexpr float value() const {
        return iou() - 1 + union_ / hull_;
    }

    /// Of the value, by the predicted box's centre and size.
    constexpr Box slopes() const {
        const Slopes x = slopes_along(across_, down_);
        const Slopes y = slopes_along(down_, across_);
        return {x.centre, y.centre, x.size, y.size};
    }

private:
    static constexpr float least_area = 1e-12F;

    struct Slopes {
        float centre;
        float size;
    };

    constexpr Slopes slopes_along(const BoxExtents& own, const BoxExtents& other) const {
        const float by_union = 1 / hull_ - iou() / union_;
        // An edge that moves outwards adds to the intersection if it is inside the true box, and
        // otherwise to the hull.
        const float by_shared = own.shared() > 0 ? other.shared() * (1 / union_ - by_union) : 0;
        const float by_hull = -other.hull() * union_ / hull_ / hull_;
        const float low = own.low > own.true_low ? by_shared : by_hull;
        const float high = own.high < own.true_high ? by_shared : by_hull;
        return {high - low, (high + low) / 2 + by_union * other.size()};
    }

    BoxExtents across_;
    BoxExtents down_;
    float intersection_;
    float union_;
    float hull_;
};

}  // namespace dusknet
