#pragma once

#include "image/mask.h"
#include "image/transform.h"

namespace dusknet {

using Polygon = std::vector<Point>;

/// An object in an image, which covers what any of its polygons does.
struct OutlinedObject {
    Index number;                   // of the class
    std::vector<Polygon> polygons;  // in fractions of the image
};

/// Gives each pixel whose middle an object covers that object's number plus one, and the others 0.
/// Smaller objects lie over larger ones. A polygon that crosses itself follows the even-odd rule.
Mask fill_outlines(const std::vector<OutlinedObject>& objects, const Shape& image);

}  // namespace dusknet
