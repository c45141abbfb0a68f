#include "image/turned_box.h"

#include <algorithm>
#include <cmath>

#include "base/lists.h"

namespace dusknet {

/// Such a box has a side along an edge of the hull.
TurnedBox TurnedBox::around(const std::vector<Vertex>& points) {
    const Polygon hull = convex_hull(points);
    TurnedBox best{points[0], 0, 0, 0};
    for (size_t i = 0; i < hull.size(); ++i) {
        const Vertex next = hull[(i + 1) % hull.size()];
        const double angle = std::atan2(next.y - hull[i].y, next.x - hull[i].x);
        const double cosine = std::cos(angle);
        const double sine = std::sin(angle);
        const auto [left, right] = std::ranges::minmax(
            transformed(hull, [&](Vertex one) { return one.x * cosine + one.y * sine; }));
        const auto [top, bottom] = std::ranges::minmax(
            transformed(hull, [&](Vertex one) { return one.y * cosine - one.x * sine; }));
        if (i == 0 || (right - left) * (bottom - top) < best.width * best.height) {
            const Vertex middle{(left + right) / 2, (top + bottom) / 2};
            best = {{middle.x * cosine - middle.y * sine, middle.x * sine + middle.y * cosine},
                    right - left,
                    bottom - top,
                    angle};
        }
    }
    return best;
}

/// By the polar decomposition of its sides, so the longer has more say in the angle.
TurnedBox TurnedBox::like(const Polygon& corners) {
    const double sense = turn_at(corners[0], corners[1], corners[2]) < 0 ? -1 : 1;
    const Vertex across{corners[1].x - corners[0].x, corners[1].y - corners[0].y};
    const Vertex down{sense * (corners[3].x - corners[0].x), sense * (corners[3].y - corners[0].y)};
    const double angle = std::atan2(across.y - down.x, across.x + down.y);
    return {{(corners[0].x + corners[2].x) / 2, (corners[0].y + corners[2].y) / 2},
            across.x * std::cos(angle) + across.y * std::sin(angle),
            down.y * std::cos(angle) - down.x * std::sin(angle),
            angle};
}

Polygon TurnedBox::corners() const {
    const double cosine = std::cos(angle);
    const double sine = std::sin(angle);
    const auto at = [&](double x, double y) {
        return Vertex{centre.x + x * width * cosine - y * height * sine,
                      centre.y + x * width * sine + y * height * cosine};
    };
    return {at(-0.5, -0.5), at(0.5, -0.5), at(0.5, 0.5), at(-0.5, 0.5)};
}

}  // namespace dusknet
