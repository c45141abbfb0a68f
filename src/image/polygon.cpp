#include "image/polygon.h"

#include <algorithm>
#include <cmath>

namespace dusknet {

/// Andrew's monotone chain.
Polygon convex_hull(std::vector<Vertex> points) {
    std::ranges::sort(points, {}, [](Vertex one) { return std::pair(one.x, one.y); });
    Polygon hull;
    for (int half = 0; half < 2 && !points.empty(); ++half) {
        const size_t first = hull.size();
        for (const Vertex point : points) {
            while (hull.size() >= first + 2 && turn_at(hull.end()[-2], hull.back(), point) <= 0) {
                hull.pop_back();
            }
            hull.push_back(point);
        }
        hull.pop_back();
        std::ranges::reverse(points);
    }
    return hull;
}

/// Sutherland and Hodgman's clipping, and then the shoelace formula.
double area_in_both(const Polygon& a, const Polygon& b) {
    Polygon rest = a;
    Polygon kept;
    for (size_t edge = 0; edge < b.size(); ++edge) {
        const auto depth = [&](Vertex point) {
            return turn_at(b[edge], b[(edge + 1) % b.size()], point);
        };
        kept.clear();
        for (size_t i = 0; i < rest.size(); ++i) {
            const Vertex from = rest[i];
            const Vertex to = rest[(i + 1) % rest.size()];
            if (depth(from) >= 0) {
                kept.push_back(from);
            }
            if ((depth(from) >= 0) != (depth(to) >= 0)) {
                const double share = depth(from) / (depth(from) - depth(to));
                kept.push_back({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)});
            }
        }
        rest.swap(kept);
    }
    double twice = 0;
    for (size_t i = 2; i < rest.size(); ++i) {
        twice += turn_at(rest[0], rest[i - 1], rest[i]);
    }
    return twice / 2;
}

double squared_distance_to_line(Vertex point, Vertex from, Vertex to) {
    const Vertex along{to.x - from.x, to.y - from.y};
    const Vertex away{point.x - from.x, point.y - from.y};
    const double length = std::max(along.x * along.x + along.y * along.y, 1e-30);
    const double share = std::clamp((away.x * along.x + away.y * along.y) / length, 0.0, 1.0);
    return std::pow(away.x - share * along.x, 2) + std::pow(away.y - share * along.y, 2);
}

/// Douglas and Peucker's method.
Polygon simplified(const Polygon& corners, double tolerance) {
    Polygon kept;
    std::vector<size_t> ends{corners.size()};
    for (size_t first = 0; first < corners.size();) {
        const Vertex end = corners[ends.back() % corners.size()];
        size_t furthest = first;
        double most = tolerance * tolerance;
        for (size_t i = first + 1; i < ends.back(); ++i) {
            const double distance = squared_distance_to_line(corners[i], corners[first], end);
            furthest = distance > most ? i : furthest;
            most = std::max(most, distance);
        }
        if (furthest != first) {
            ends.push_back(furthest);
        } else {
            kept.push_back(corners[first]);
            first = ends.back();
            ends.pop_back();
        }
    }
    return kept.size() >= 3 ? kept : corners;
}

Polygon bridged(const std::vector<Polygon>& polygons) {
    if (polygons.size() == 1) {
        return polygons[0];
    }
    Polygon all;
    for (const Polygon& polygon : polygons) {
        all.insert(all.end(), polygon.begin(), polygon.end());
        all.push_back(polygon[0]);
    }
    for (size_t i = polygons.size(); i > 2; --i) {
        all.push_back(polygons[i - 2][0]);
    }
    return all;
}

}  // namespace dusknet
