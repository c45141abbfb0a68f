#pragma once

// Reading the shapes that labelling tools draw, and the upright boxes around them.

#include "base/json.h"
#include "tasks/detect/training/formats/box_set.h"

namespace dusknet {

/// A field of a JSON object as text. Empty if it is missing or null.
std::string word_or_nothing(const Json& record, std::string_view key);

/// Throws unless the word is a number of pixels. `name` starts the message.
double parse_pixels(std::string_view word, std::string_view name);

/// Parses the side of an image, which is 0 if it is not stated.
Index parse_side(std::string_view word, std::string_view name);

/// Between two opposite corners, in any order.
Annotation box_from_corners(Vertex a, Vertex b);

/// It has no area if there are no points.
Annotation box_around(const std::vector<Vertex>& points);

/// With the box around it.
Annotation outlined_by(const Polygon& corners);
Annotation outlined_by(const Silhouette& pixels);

/// Of its upright box.
Polygon corners_of(const Annotation& object);

/// For an object in pixels. Throws if it has only a box, and leaves naming its file to the caller.
Silhouette silhouette_of(const Annotation& object, const Shape& image);

/// Makes one object of the two.
void add_part(const Annotation& part, Annotation& whole);

/// Around a box that is turned about its centre.
Annotation box_around_turned(Annotation box, double degrees);

Annotation box_around_ellipse(Vertex centre, Vertex radii, double degrees = 0);

}  // namespace dusknet
