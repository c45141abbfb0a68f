#include "tasks/detect/training/formats/tidy_boxes.h"

#include <cmath>
#include <tuple>

#include "base/fail.h"
#include "base/lists.h"

namespace dusknet {
namespace {

/// Whether one size could be the other, resized to whole pixels.
bool have_same_proportions(const Shape& a, const Shape& b) {
    const Index longest_side = std::max({a.width, a.height, b.width, b.height});
    return std::abs(a.width * b.height - a.height * b.width) <= longest_side;
}

/// The size in whose pixels the image's boxes are given.
Shape labelled_size(const AnnotatedImage& image, const Shape& size) {
    const Shape stated{size.channels, image.stated_size.height, image.stated_size.width};
    if (stated.pixels() == 0) {
        return size;
    }
    const bool is_turned =
        stated != size && stated == Shape{size.channels, size.width, size.height};
    if (is_turned || !have_same_proportions(stated, size)) {
        fail("{} gives {} a width of {} and a height of {}, but upright it is {} by {}; {}",
             image.labels, image.path, stated.width, stated.height, size.width, size.height,
             is_turned ? "it seems to have been labelled without its EXIF orientation, so remove "
                         "that from the image or label it again"
                       : "correct the size, or set it to 0 if the boxes are right");
    }
    return stated;
}

/// An edge in pixels of a side. Text with six decimals has lost a millionth of the side at most, so
/// an edge that near to a hundredth of a pixel is put back there. The formats then agree exactly.
double tidy_edge(double fraction, Index side, bool always_clips) {
    constexpr double just_outside = 0.001;
    constexpr double text_rounding = 1e-6;
    const double inside = std::clamp(fraction, 0.0, 1.0);
    const bool clips = always_clips || std::abs(fraction - inside) <= just_outside;
    const auto length = static_cast<double>(side);
    const double edge = (clips ? inside : fraction) * length;
    const double rounded = std::round(edge * 100) / 100;
    return std::abs(edge - rounded) <= text_rounding * length ? rounded : edge;
}

/// Whole pixels come first, so that coarser rounding does not change the order.
auto place_in_order(const Annotation& a) {
    return std::tuple(a.number, std::round(a.left), std::round(a.top), std::round(a.right),
                      std::round(a.bottom), a.left, a.top, a.right, a.bottom, a.difficult,
                      a.is_crowd);
}

/// Enough to tell apart two objects that have one box, as crossed bars do.
std::vector<double> sketch_of_parts(const Annotation& object) {
    std::vector<double> sketch =
        transformed(object.keypoints, [](auto& one) { return one.place.x + 2 * one.place.y; });
    for (const Polygon& polygon : object.polygons) {
        sketch.push_back(sum_of(polygon, [](Vertex corner) { return corner.x * corner.y; }));
    }
    sketch.push_back(sum_of(object.pixels.runs(), [](auto run) {
        return static_cast<double>(run.y) * (run.begin + run.end);
    }));
    return sketch;
}

/// For an object in pixels.
bool covers_part_of(const Annotation& object, const Shape& size) {
    return std::max(object.left, 0.0) < std::min(object.right, static_cast<double>(size.width)) &&
           std::max(object.top, 0.0) < std::min(object.bottom, static_cast<double>(size.height));
}

Box as_fractions(const Annotation& object, const Shape& size) {
    const auto share = [](double pixels, Index side) {
        return static_cast<float>(pixels / static_cast<double>(side));
    };
    return {share((object.left + object.right) / 2, size.width),
            share((object.top + object.bottom) / 2, size.height),
            share(object.right - object.left, size.width),
            share(object.bottom - object.top, size.height)};
}

Annotation with_parts_in_pixels(Annotation object, const Shape& unit, const Shape& size) {
    const Vertex scale{static_cast<double>(size.width) / static_cast<double>(unit.width),
                       static_cast<double>(size.height) / static_cast<double>(unit.height)};
    const auto enlarge = [&](Vertex& place) {
        place = {place.x * scale.x, place.y * scale.y};
    };
    for (Polygon& polygon : object.polygons) {
        std::ranges::for_each(polygon, enlarge);
    }
    std::ranges::for_each(object.keypoints, enlarge, &LabelledPoint::place);
    object.pixels = object.pixels.clipped_to(unit).scaled(scale);
    object.area *= scale.x * scale.y;
    return object;
}

}  // namespace

TidyBoxes BoxTidier::tidy(const AnnotatedImage& image, const Shape& size) const {
    const Shape unit = in_pixels ? labelled_size(image, size) : Shape{0, 1, 1};
    std::vector<Annotation> objects = image.objects;
    for (Annotation& object : objects) {
        const auto place = [&](double edge, Index Shape::*side) {
            return tidy_edge(edge / static_cast<double>(unit.*side), size.*side,
                             for_training || object.surrounds_shape);
        };
        object.number = numbers[object.number];
        object.left = place(object.left, &Shape::width);
        object.right = place(object.right, &Shape::width);
        object.top = place(object.top, &Shape::height);
        object.bottom = place(object.bottom, &Shape::height);
    }
    TidyBoxes result;
    result.were_scaled = in_pixels && unit != size;
    result.without_area = static_cast<Index>(
        std::erase_if(objects, [&](const Annotation& one) { return !covers_part_of(one, size); }));
    std::ranges::sort(objects, {}, place_in_order);
    for (size_t i = 0; i < objects.size(); ++i) {
        const Annotation& object = objects[i];
        const bool repeats =
            i > 0 && place_in_order(object) == place_in_order(objects[i - 1]) &&
            (!keeps_objects || sketch_of_parts(object) == sketch_of_parts(objects[i - 1]));
        if (!repeats || !for_training) {
            result.boxes.push_back(
                {object.number, as_fractions(object, size), object.difficult, object.is_crowd});
            if (keeps_objects) {
                result.objects.push_back(with_parts_in_pixels(object, unit, size));
            }
        }
    }
    return result;
}

}  // namespace dusknet
