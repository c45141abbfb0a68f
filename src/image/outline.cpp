#include "image/outline.h"

#include <cmath>

#include "base/lists.h"

namespace dusknet {
namespace {

/// The shoelace formula.
double area_within(const Polygon& corners) {
    double twice = 0;
    for (size_t i = 0; i < corners.size(); ++i) {
        const Point next = corners[(i + 1) % corners.size()];
        twice += double{corners[i].x} * next.y - double{next.x} * corners[i].y;
    }
    return std::abs(twice) / 2;
}

/// The first pixel along a side whose middle is at or past that fraction of it.
Index pixel_from(double fraction, Index side) {
    return static_cast<Index>(
        std::ceil(std::clamp(fraction, 0.0, 1.0) * static_cast<double>(side) - 0.5));
}

void fill_polygon(const Polygon& corners, std::uint8_t value, const Shape& image,
                  std::uint8_t* pixels) {
    std::vector<Index> crossings;  // of edges with the rows' middles, as places in `pixels`
    for (size_t i = 0; i < corners.size(); ++i) {
        const auto [top, bottom] =
            std::ranges::minmax({corners[i], corners[(i + 1) % corners.size()]}, {}, &Point::y);
        const Index end = pixel_from(bottom.y, image.height);
        for (Index y = pixel_from(top.y, image.height); y < end; ++y) {
            const double middle =
                (static_cast<double>(y) + 0.5) / static_cast<double>(image.height);
            const double x = std::lerp(top.x, bottom.x, (middle - top.y) / (bottom.y - top.y));
            crossings.push_back(y * image.width + pixel_from(x, image.width));
        }
    }
    std::ranges::sort(crossings);
    for (size_t i = 0; i + 1 < crossings.size(); i += 2) {
        std::fill(pixels + crossings[i], pixels + crossings[i + 1], value);
    }
}

}  // namespace

Mask fill_outlines(const std::vector<OutlinedObject>& objects, const Shape& image) {
    const std::vector<double> areas = transformed(
        objects, [](const OutlinedObject& one) { return sum_of(one.polygons, area_within); });
    std::vector<Index> order = indices_below(std::ssize(objects));
    std::ranges::stable_sort(order, std::greater(), [&](Index i) { return areas[i]; });
    std::vector<std::uint8_t> pixels(image.pixels());
    for (const Index i : order) {
        for (const Polygon& polygon : objects[i].polygons) {
            fill_polygon(polygon, objects[i].number + 1, image, pixels.data());
        }
    }
    return Mask::of_bytes(image.width, pixels);
}

}  // namespace dusknet
