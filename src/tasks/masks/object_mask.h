#pragma once

#include "tasks/figure.h"

namespace dusknet {

/// The pixels of one object.
class ObjectMask final : public Figure {
public:
    explicit ObjectMask(Silhouette pixels)
        : pixels_(std::move(pixels)), bounds_(pixels_.bounds()), area_(pixels_.area()) {}

    double overlap(const Figure& truth, bool is_crowd) const override;
    SharedFigure scaled(Vertex scale, Vertex shift) const override;
    SharedFigure joined_with(const Figure& other) const override;
    std::string summary() const override;
    void add_to(Json& detection) const override;
    void draw(Canvas& canvas, Colour colour, double thickness) const override;
    std::vector<double> label_row(const Box& box, const Shape& image) const override;

    const Silhouette* mask() const override {
        return &pixels_;
    }

private:
    std::vector<Polygon> polygons() const;

    Silhouette pixels_;
    PixelArea bounds_;
    Index area_;
};

}  // namespace dusknet
