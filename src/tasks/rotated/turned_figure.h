#pragma once

#include "image/transform.h"
#include "image/turned_box.h"
#include "tasks/figure.h"

namespace dusknet {

/// The turned box of one object.
class TurnedFigure final : public Figure {
public:
    /// It is described with its longer side as its width, and at an angle from -90 to 90 degrees.
    explicit TurnedFigure(TurnedBox box);

    const TurnedBox& box() const {
        return box_;
    }

    /// The transform is from pixels to pixels.
    TurnedFigure moved_by(const Transform& transform) const;

    /// The upright box around it.
    Box hull_in(const Shape& image) const;

    double overlap(const Figure& truth, bool is_crowd) const override;
    SharedFigure scaled(Vertex scale, Vertex shift) const override;
    SharedFigure joined_with(const Figure& other) const override;
    std::string summary() const override;
    void add_to(Json& detection) const override;
    void draw(Canvas& canvas, Colour colour, double thickness) const override;
    std::vector<double> label_row(const Box& around, const Shape& image) const override;

    bool replaces_box() const override {
        return true;
    }

    Polygon corners() const override {
        return corners_;
    }

private:
    TurnedBox box_;
    Polygon corners_;
};

}  // namespace dusknet
