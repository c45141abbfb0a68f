#include "tasks/masks/object_mask.h"

#include "base/lists.h"
#include "base/text.h"

namespace dusknet {

double ObjectMask::overlap(const Figure& truth, bool is_crowd) const {
    const auto& other = dynamic_cast<const ObjectMask&>(truth);
    if (!bounds_.meets(other.bounds_)) {
        return 0;
    }
    const Index shared = pixels_.area_shared_with(other.pixels_);
    return static_cast<double>(shared) /
           static_cast<double>(is_crowd ? area_ : area_ + other.area_ - shared);
}

SharedFigure ObjectMask::scaled(Vertex scale, Vertex shift) const {
    return std::make_shared<ObjectMask>(pixels_.scaled(scale, shift));
}

SharedFigure ObjectMask::joined_with(const Figure& other) const {
    return std::make_shared<ObjectMask>(pixels_.united_with(*other.mask()));
}

std::string ObjectMask::summary() const {
    return count_of(area_, "pixel");
}

std::vector<Polygon> ObjectMask::polygons() const {
    constexpr double over_a_step = 0.75;  // of a diagonal staircase of pixels
    return transformed(pixels_.outlines(),
                       [](const Polygon& outline) { return simplified(outline, over_a_step); });
}

void ObjectMask::add_to(Json& detection) const {
    detection.set("area", area_);
    detection.set("polygons",
                  transformed(polygons(), [](const Polygon& one) { return json_of(one); }));
}

void ObjectMask::draw(Canvas& canvas, Colour colour, double thickness) const {
    const Silhouette shown = pixels_.clipped_to(canvas.shape());
    for (const auto [y, begin, end] : shown.runs()) {
        canvas.tint(y, {begin, end}, colour);
    }
    for (const Polygon& outline : polygons()) {  // which parts it from others of its class
        for (size_t i = 0; i < outline.size(); ++i) {
            canvas.line(outline[i], outline[(i + 1) % outline.size()], 0.6 * thickness, colour);
        }
    }
}

std::vector<double> ObjectMask::label_row(const Box& /*box*/, const Shape& image) const {
    return label_row_of(bridged(polygons()), image);
}

}  // namespace dusknet
