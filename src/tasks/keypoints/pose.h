#pragma once

#include "spec/skeleton.h"
#include "tasks/figure.h"

namespace dusknet {

/// The keypoints of one object.
class Pose final : public Figure {
public:
    std::vector<Keypoint> points;
    std::shared_ptr<const Skeleton> skeleton;

    // What OKS needs of a label, in pixels.
    double area = 0;
    Box box{};

    Pose(std::vector<Keypoint> points, std::shared_ptr<const Skeleton> skeleton)
        : points(std::move(points)), skeleton(std::move(skeleton)) {}

    /// COCO's object keypoint similarity (OKS), by this one's sigmas.
    double overlap(const Figure& truth, bool is_crowd) const override;

    SharedFigure scaled(Vertex scale, Vertex shift) const override;
    SharedFigure joined_with(const Figure& other) const override;
    std::string summary() const override;
    void add_to(Json& detection) const override;
    void draw(Canvas& canvas, Colour colour, double thickness) const override;
    std::vector<double> label_row(const Box& around, const Shape& image) const override;

    std::span<const Keypoint> keypoints() const override {
        return points;
    }
};

inline bool is_seen(const Keypoint& point) {
    return point.score > 0.5F;
}

}  // namespace dusknet
