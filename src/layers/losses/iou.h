#pragma once

// Intersection over union and its refinements, with the slopes that Darknet trains boxes by.
// GIoU is from Rezatofighi et al. (2019), and DIoU and CIoU from Zheng et al. (2020).

#include <cmath>
#include <numbers>

#include "compute/launch/portable.h"
#include "image/box.h"

namespace dusknet {

enum class IouKind { iou, giou, diou, ciou };

/// How a predicted box lies against a true one.
class BoxPair {
public:
    DUSKNET_PORTABLE BoxPair(const Box& predicted, const Box& truth)
        : across_(predicted.x, predicted.width, truth.x, truth.width),
          down_(predicted.y, predicted.height, truth.y, truth.height),
          intersection_(across_.shared * down_.shared),
          union_(predicted.width * predicted.height + truth.width * truth.height - intersection_),
          angle_(std::atan(truth.width / truth.height) -
                 std::atan(predicted.width / predicted.height)) {}

    /// The measure itself, for boxes with the same centre.
    DUSKNET_PORTABLE float centred_overlap(IouKind kind) const {
        const float iou = intersection_ / union_;
        if (kind == IouKind::giou) {
            return iou - (hull_area() - union_) / hull_area();
        }
        return kind == IouKind::ciou ? iou - aspect_weight() * aspect_penalty() : iou;
    }

    /// Which way the predicted box's centre and size should move. As in Darknet, these are not
    /// quite derivatives: those of the sizes are doubled, and DIoU's and CIoU's have other terms.
    DUSKNET_PORTABLE Box slopes(IouKind kind) const {
        const Slopes x = slopes_along(across_, down_, kind);
        const Slopes y = slopes_along(down_, across_, kind);
        const float aspect =
            kind == IouKind::ciou ? aspect_weight() * 2 * aspect_scale * angle_ : 0;
        return {x.centre, y.centre, x.size + aspect * down_.size, y.size - aspect * across_.size};
    }

private:
    static constexpr float aspect_scale = 4 / (std::numbers::pi * std::numbers::pi);

    /// With respect to the two edges on one axis: as they move together, and as they move apart.
    struct Slopes {
        float centre;
        float size;

        /// The slopes of a length whose ends follow the predicted box's low edge, its high edge, or
        /// both.
        DUSKNET_PORTABLE static Slopes of_edges(bool low, bool high) {
            const float by_low = low ? 1.0F : 0.0F;
            const float by_high = high ? 1.0F : 0.0F;
            return {by_high - by_low, by_high + by_low};
        }
    };

    /// The two boxes along one axis.
    struct Extent {
        float size;      // of the predicted box
        float distance;  // from its centre to the true one
        float shared;    // the length that both cover; negative if they are apart
        float hull;      // the length that encloses both
        Slopes of_shared;
        Slopes of_hull;

        DUSKNET_PORTABLE Extent(float centre, float length, float true_centre, float true_length)
            : size(length), distance(true_centre - centre) {
            const float low = centre - length / 2;
            const float high = centre + length / 2;
            const float true_low = true_centre - true_length / 2;
            const float true_high = true_centre + true_length / 2;
            shared = std::min(high, true_high) - std::max(low, true_low);
            hull = std::max(high, true_high) - std::min(low, true_low);
            of_shared = Slopes::of_edges(true_low < low, high < true_high);
            of_hull = Slopes::of_edges(low < true_low, true_high < high);
        }
    };

    DUSKNET_PORTABLE float hull_area() const {
        return across_.hull * down_.hull;
    }

    DUSKNET_PORTABLE float aspect_penalty() const {
        return aspect_scale * angle_ * angle_;
    }

    DUSKNET_PORTABLE float aspect_weight() const {
        return aspect_penalty() / (1 - intersection_ / union_ + aspect_penalty() + 1e-6F);
    }

    /// The quotient rule.
    DUSKNET_PORTABLE static Slopes of_ratio(float a, Slopes of_a, float b, Slopes of_b) {
        return {(b * of_a.centre - a * of_b.centre) / (b * b),
                (b * of_a.size - a * of_b.size) / (b * b)};
    }

    DUSKNET_PORTABLE Slopes slopes_along(const Extent& own, const Extent& other,
                                         IouKind kind) const {
        const Slopes of_intersection{own.of_shared.centre * other.shared,
                                     own.of_shared.size * other.shared};
        const Slopes of_union{-of_intersection.centre, 2 * other.size - of_intersection.size};
        const bool overlap = own.shared > 0 && other.shared > 0;
        const bool iou_counts = union_ > 0 && (overlap || kind == IouKind::iou);
        const Slopes of_iou =
            iou_counts ? of_ratio(intersection_, of_intersection, union_, of_union) : Slopes{0, 0};
        Slopes added{0, 0};
        if (kind == IouKind::giou) {
            added = of_ratio(union_, of_union, hull_area(),
                             {own.of_hull.centre * other.hull, own.of_hull.size * other.hull});
        } else if (kind != IouKind::iou) {
            const float squared_distance =
                own.distance * own.distance + other.distance * other.distance;
            const float squared_diagonal = own.hull * own.hull + other.hull * other.hull;
            const float ratio = squared_distance / squared_diagonal;
            added = {2 * (own.distance - ratio * own.hull * own.of_hull.centre) / squared_diagonal,
                     ratio * own.hull * own.of_hull.size / squared_diagonal};
        }
        return {of_iou.centre + added.centre, of_iou.size + added.size};
    }

    Extent across_;
    Extent down_;
    float intersection_;  // from the signed lengths, as in Darknet
    float union_;
    float angle_;  // between the two boxes' diagonals
};

}  // namespace dusknet
