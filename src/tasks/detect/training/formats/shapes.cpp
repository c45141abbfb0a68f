#include "tasks/detect/training/formats/shapes.h"

#include <cmath>
#include <numbers>

#include "base/fail.h"
#include "base/text.h"
#include "image/turned_box.h"

namespace dusknet {
namespace {

double radians_in(double degrees) {
    return std::fmod(degrees, 360) * std::numbers::pi / 180;
}

/// The sizes of an angle's cosine and sine.
std::pair<double, double> shares_of_turn(double degrees) {
    const double radians = radians_in(degrees);
    return {std::abs(std::cos(radians)), std::abs(std::sin(radians))};
}

Annotation box_about(Vertex centre, double across, double down) {
    return box_around({{centre.x - across, centre.y - down}, {centre.x + across, centre.y + down}});
}

}  // namespace

std::string word_or_nothing(const Json& record, std::string_view key) {
    return record.has(key) ? record.field(key).as_word() : "";
}

double parse_pixels(std::string_view word, std::string_view name) {
    const std::optional<double> value = parse_finite(word);
    if (!value || std::abs(*value) > largest_count) {
        fail("{} is {}, but it must be a number of pixels, such as 120 or 120.5", name,
             word.empty() ? "missing" : excerpt(word));
    }
    return *value;
}

Index parse_side(std::string_view word, std::string_view name) {
    return word.empty() ? 0 : std::max<Index>(std::llround(parse_pixels(word, name)), 0);
}

Annotation box_from_corners(Vertex a, Vertex b) {
    return {.left = std::min(a.x, b.x),
            .top = std::min(a.y, b.y),
            .right = std::max(a.x, b.x),
            .bottom = std::max(a.y, b.y)};
}

Annotation box_around(const std::vector<Vertex>& points) {
    if (points.empty()) {
        return {};
    }
    const auto [leftmost, rightmost] = std::ranges::minmax(points, {}, &Vertex::x);
    const auto [highest, lowest] = std::ranges::minmax(points, {}, &Vertex::y);
    Annotation box = box_from_corners({leftmost.x, highest.y}, {rightmost.x, lowest.y});
    box.surrounds_shape = true;
    return box;
}

Annotation outlined_by(const Polygon& corners) {
    Annotation object = box_around(corners);
    object.has_outline = true;
    object.polygons = {corners};
    return object;
}

Annotation outlined_by(const Silhouette& pixels) {
    const auto [rows, columns] = pixels.bounds();
    Annotation object =
        box_around({{static_cast<double>(columns.begin), static_cast<double>(rows.begin)},
                    {static_cast<double>(columns.end), static_cast<double>(rows.end)}});
    object.has_outline = true;
    object.pixels = pixels;
    return object;
}

Polygon corners_of(const Annotation& object) {
    return {{object.left, object.top},
            {object.right, object.top},
            {object.right, object.bottom},
            {object.left, object.bottom}};
}

Silhouette silhouette_of(const Annotation& object, const Shape& image) {
    if (!object.has_outline && object.polygons.empty()) {
        fail("an object has a box, but no outline that can be read; give it one, or remove it");
    }
    Silhouette pixels = object.pixels;
    for (const Polygon& polygon : object.polygons) {
        pixels = pixels.united_with(Silhouette::of_polygon(polygon, image));
    }
    return pixels;
}

void add_part(const Annotation& part, Annotation& whole) {
    whole.left = std::min(whole.left, part.left);
    whole.top = std::min(whole.top, part.top);
    whole.right = std::max(whole.right, part.right);
    whole.bottom = std::max(whole.bottom, part.bottom);
    whole.has_outline = whole.has_outline && part.has_outline;
    whole.pixels = whole.pixels.united_with(part.pixels);
    whole.polygons.insert(whole.polygons.end(), part.polygons.begin(), part.polygons.end());
    if (!whole.has_outline) {
        whole.polygons.clear();
    }
}

Annotation box_around_turned(Annotation box, double degrees) {
    const double across = (box.right - box.left) / 2;
    const double down = (box.bottom - box.top) / 2;
    if (degrees == 0 || across == 0 || down == 0) {
        return box;
    }
    const auto [cosine, sine] = shares_of_turn(degrees);
    const Vertex centre{box.left + across, box.top + down};
    Annotation object =
        box_about(centre, across * cosine + down * sine, across * sine + down * cosine);
    object.has_outline = true;
    object.polygons = {TurnedBox{centre, 2 * across, 2 * down, radians_in(degrees)}.corners()};
    return object;
}

Annotation box_around_ellipse(Vertex centre, Vertex radii, double degrees) {
    constexpr int corners = 64;
    const auto [cosine, sine] = shares_of_turn(degrees);
    Annotation object = box_about(centre, std::hypot(radii.x * cosine, radii.y * sine),
                                  std::hypot(radii.x * sine, radii.y * cosine));
    object.has_outline = true;
    object.polygons = {
        transformed(indices_below(corners), [&, turn = radians_in(degrees)](Index i) {
            const double angle = 2 * std::numbers::pi * static_cast<double>(i) / corners;
            const Vertex rim{radii.x * std::cos(angle), radii.y * std::sin(angle)};
            return Vertex{centre.x + rim.x * std::cos(turn) - rim.y * std::sin(turn),
                          centre.y + rim.x * std::sin(turn) + rim.y * std::cos(turn)};
        })};
    return object;
}

}  // namespace dusknet
