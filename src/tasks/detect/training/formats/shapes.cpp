#include "tasks/detect/training/formats/shapes.h"

#include <cmath>
#include <numbers>

#include "base/fail.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// The sizes of an angle's cosine and sine.
std::pair<double, double> shares_of_turn(double degrees) {
    const double radians = std::fmod(degrees, 360) * std::numbers::pi / 180;
    return {std::abs(std::cos(radians)), std::abs(std::sin(radians))};
}

Annotation box_about(LabelPoint centre, double across, double down) {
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

Annotation box_from_corners(LabelPoint a, LabelPoint b) {
    return {.left = std::min(a.x, b.x),
            .top = std::min(a.y, b.y),
            .right = std::max(a.x, b.x),
            .bottom = std::max(a.y, b.y)};
}

Annotation box_around(const std::vector<LabelPoint>& points) {
    if (points.empty()) {
        return {};
    }
    const auto [leftmost, rightmost] = std::ranges::minmax(points, {}, &LabelPoint::x);
    const auto [highest, lowest] = std::ranges::minmax(points, {}, &LabelPoint::y);
    Annotation box = box_from_corners({leftmost.x, highest.y}, {rightmost.x, lowest.y});
    box.surrounds_shape = true;
    return box;
}

Polygon polygon_of(const std::vector<LabelPoint>& corners) {
    return transformed(corners, [](LabelPoint corner) {
        return Point{static_cast<float>(corner.x), static_cast<float>(corner.y)};
    });
}

Annotation box_around_turned(Annotation box, double degrees) {
    const double across = (box.right - box.left) / 2;
    const double down = (box.bottom - box.top) / 2;
    if (degrees == 0 || across == 0 || down == 0) {
        return box;
    }
    const auto [cosine, sine] = shares_of_turn(degrees);
    return box_about({box.left + across, box.top + down}, across * cosine + down * sine,
                     across * sine + down * cosine);
}

Annotation box_around_ellipse(LabelPoint centre, LabelPoint radii, double degrees) {
    const auto [cosine, sine] = shares_of_turn(degrees);
    return box_about(centre, std::hypot(radii.x * cosine, radii.y * sine),
                     std::hypot(radii.x * sine, radii.y * cosine));
}

}  // namespace dusknet
