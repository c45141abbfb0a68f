#pragma once

// Reading images between their pixels, for resizing and for grid sampling.

#include "compute/buffer.h"
#include "compute/shape.h"

namespace dusknet {

struct Interpolation {
    /// Takes a point's coordinate to pixels, whose centres are the whole numbers.
    struct Axis {
        float scale = 1;
        float shift = 0;
    };

    Shape image;
    Shape result;  // for each image, with a pixel for each point
    Axis x;
    Axis y;
    bool is_nearest = false;
    bool repeats_border = false;  // or else there are zeros around the image
};

/// `points` has an x and a y for each pixel of the results. If it is absent, they are that pixel's
/// own column and row.
void interpolate(const Interpolation& how, Index images, Span x, Span points, Span y);

/// Adds to dx. One thread takes all points of an image's channel in order, so sums repeat exactly.
void add_image_gradient(const Interpolation& how, Index images, Span dy, Span points, Span dx);

void find_point_gradient(const Interpolation& how, Index images, Span x, Span points, Span dy,
                         const GradientTarget& of_points);

}  // namespace dusknet
