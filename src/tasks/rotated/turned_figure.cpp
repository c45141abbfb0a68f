#include "tasks/rotated/turned_figure.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "base/lists.h"

namespace dusknet {

TurnedFigure::TurnedFigure(TurnedBox box) : box_(box) {
    if (box.height > box.width) {
        box_ = {box.centre, box.height, box.width, box.angle + std::numbers::pi / 2};
    }
    box_.angle = std::remainder(box_.angle, std::numbers::pi);
    corners_ = box_.corners();
}

TurnedFigure TurnedFigure::moved_by(const Transform& transform) const {
    return TurnedFigure(TurnedBox::like(transformed(corners_, [&](Vertex corner) {
        const Point moved =
            transform(Point{static_cast<float>(corner.x), static_cast<float>(corner.y)});
        return Vertex{moved.x, moved.y};
    })));
}

Box TurnedFigure::hull_in(const Shape& image) const {
    const auto [left, right] = std::ranges::minmax(corners_, {}, &Vertex::x);
    const auto [top, bottom] = std::ranges::minmax(corners_, {}, &Vertex::y);
    return Transform::to_pixels_of(image).inverse()(
        box_between(static_cast<float>(left.x), static_cast<float>(top.y),
                    static_cast<float>(right.x), static_cast<float>(bottom.y)));
}

double TurnedFigure::overlap(const Figure& truth, bool is_crowd) const {
    const auto& other = dynamic_cast<const TurnedFigure&>(truth);
    const double own = box_.width * box_.height;
    const double others = other.box_.width * other.box_.height;
    const double reach = (box_.width + box_.height + other.box_.width + other.box_.height) / 2;
    const bool are_apart = std::abs(box_.centre.x - other.box_.centre.x) > reach ||
                           std::abs(box_.centre.y - other.box_.centre.y) > reach;
    if (are_apart || own <= 0 || others <= 0) {
        return 0;
    }
    const double shared = area_in_both(corners_, other.corners_);
    return shared / (is_crowd ? own : own + others - shared);
}

SharedFigure TurnedFigure::scaled(Vertex scale, Vertex shift) const {
    return std::make_shared<TurnedFigure>(TurnedBox::like(transformed(corners_, [&](Vertex corner) {
        return Vertex{corner.x * scale.x + shift.x, corner.y * scale.y + shift.y};
    })));
}

SharedFigure TurnedFigure::joined_with(const Figure& other) const {
    Polygon all = other.corners();
    all.insert(all.end(), corners_.begin(), corners_.end());
    return std::make_shared<TurnedFigure>(TurnedBox::around(all));
}

std::string TurnedFigure::summary() const {
    return fmt::format("{:.0f} by {:.0f} at {} degrees", box_.width, box_.height,
                       std::llround(box_.angle * 180 / std::numbers::pi));
}

void TurnedFigure::add_to(Json& detection) const {
    detection.set("corners", json_of(corners_));
}

void TurnedFigure::draw(Canvas& canvas, Colour colour, double thickness) const {
    for (size_t i = 0; i < corners_.size(); ++i) {
        canvas.line(corners_[i], corners_[(i + 1) % corners_.size()], thickness, colour);
    }
}

std::vector<double> TurnedFigure::label_row(const Box& /*around*/, const Shape& image) const {
    return label_row_of(corners_, image);
}

}  // namespace dusknet
