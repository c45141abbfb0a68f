#pragma once

#include <vector>

namespace dusknet {

/// Doubles keep a label's decimals as they were written.
struct Vertex {
    double x;
    double y;
};

/// One that crosses itself follows the even-odd rule.
using Polygon = std::vector<Vertex>;

/// Positive if the way turns clockwise at `to`, as an image shows it.
constexpr double turn_at(Vertex from, Vertex to, Vertex next) {
    return (to.x - from.x) * (next.y - from.y) - (to.y - from.y) * (next.x - from.x);
}

/// The line ends at those two points.
double squared_distance_to_line(Vertex point, Vertex from, Vertex to);

/// Clockwise.
Polygon convex_hull(std::vector<Vertex> points);

/// Both must be convex and clockwise.
double area_in_both(const Polygon& a, const Polygon& b);

/// Leaves out the corners that lie within `tolerance` of the outline through the others.
Polygon simplified(const Polygon& corners, double tolerance);

/// One polygon that covers the same by the even-odd rule, with bridges of no width between them.
Polygon bridged(const std::vector<Polygon>& polygons);

}  // namespace dusknet
