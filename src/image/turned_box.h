#pragma once

#include "image/polygon.h"

namespace dusknet {

/// A rectangle at any angle, in pixels.
struct TurnedBox {
    Vertex centre;
    double width;
    double height;
    double angle;  // in radians, clockwise as an image shows it

    /// The one of least area. There must be a point.
    static TurnedBox around(const std::vector<Vertex>& points);

    /// The one that is most like a parallelogram, such as stretching makes of a rectangle.
    static TurnedBox like(const Polygon& corners);

    /// Clockwise, from the one that was at the top left before it was turned.
    Polygon corners() const;
};

}  // namespace dusknet
