#pragma once

// The CIoU of Zheng et al., "Distance-IoU Loss" (2020), with its true gradient. iou.h has
// Darknet's.

#include <numbers>

#include "compute/formulas/anchor_free_head.h"
#include "layers/losses/box_extents.h"

namespace dusknet {

class CompleteIou {
public:
    DUSKNET_PORTABLE CompleteIou(const Edges& predicted, const Edges& truth)
        : across_{predicted.left, predicted.right, truth.left, truth.right},
          down_{predicted.top, predicted.bottom, truth.top, truth.bottom},
          intersection_(across_.shared() * down_.shared()),
          union_(across_.size() * down_.size() + across_.true_size() * down_.true_size() -
                 intersection_) {}

    DUSKNET_PORTABLE float iou() const {
        return intersection_ / union_;
    }

    struct Tangent {
        float loss;    // 1 - CIoU
        Edges slopes;  // by the predicted edges
    };

    /// As in the paper, the weight of the aspect ratio's term counts as a constant.
    DUSKNET_PORTABLE Tangent tangent() const {
        constexpr float scale = 4 / (std::numbers::pi * std::numbers::pi);
        const float angle = std::atan2(across_.size(), down_.size()) -
                            std::atan2(across_.true_size(), down_.true_size());
        const float aspect = scale * angle * angle;
        const float weight = aspect / (1 - iou() + aspect + 1e-6F);
        const float by_angle =
            2 * weight * scale * angle / (squared(across_.size(), down_.size()) + 1e-12F);
        const Pair x = slopes_along(across_, down_, by_angle * down_.size());
        const Pair y = slopes_along(down_, across_, -by_angle * across_.size());
        return {1 - iou() + distance_penalty() + weight * aspect, {x.low, y.low, x.high, y.high}};
    }

private:
    struct Pair {
        float low;
        float high;
    };

    static constexpr float squared(float x, float y) {
        return x * x + y * y;
    }

    constexpr float distance_penalty() const {
        return squared(across_.offset(), down_.offset()) / squared(across_.hull(), down_.hull());
    }

    /// `aspect_slope` is that of the aspect ratio's term by this axis's size.
    constexpr Pair slopes_along(const BoxExtents& own, const BoxExtents& other,
                                float aspect_slope) const {
        const float diagonal = squared(own.hull(), other.hull());
        const float by_offset = own.offset() / diagonal;
        const float by_size = intersection_ * other.size() / (union_ * union_) + aspect_slope;
        // An edge that moves outwards adds to the intersection if it is inside the true box, and
        // otherwise to the hull.
        const float by_shared =
            own.shared() > 0 ? -other.shared() * (union_ + intersection_) / (union_ * union_) : 0;
        const float by_hull = -2 * distance_penalty() * own.hull() / diagonal;
        return {by_offset - by_size - (own.low > own.true_low ? by_shared : by_hull),
                by_offset + by_size + (own.high < own.true_high ? by_shared : by_hull)};
    }

    BoxExtents across_;
    BoxExtents down_;
    float intersection_;
    float union_;
};

}  // namespace dusknet
