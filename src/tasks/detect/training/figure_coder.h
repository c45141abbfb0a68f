#pragma once

#include "image/transform.h"
#include "tasks/detect/training/formats/box_set.h"
#include "tasks/figure.h"

namespace dusknet {

/// Where an image lies in a network's input.
struct ImageOnInput {
    Shape image;
    Shape input;
    Transform transform{};    // in fractions of both
    Box shown = whole_image;  // the part of the input that shows this image

    /// From the image's pixels to fractions of the input.
    Transform from_pixels() const {
        return Transform::to_pixels_of(image).inverse().then(transform);
    }

    bool shows(Point place) const {
        return place.x >= shown.left() && place.x <= shown.right() && place.y >= shown.top() &&
               place.y <= shown.bottom();
    }
};

/// Takes one kind of figure from the labels of a data set to the targets of a batch.
class FigureCoder {
public:
    virtual ~FigureCoder() = default;

    /// The object is in pixels. Throws if it lacks what is needed, and leaves naming its file to
    /// the caller.
    virtual SharedFigure figure_of(const Annotation& object, const Shape& image) const = 0;

    /// `box` is the object's on the input, and may be made to fit the figure better. Returns false
    /// if too little of the object is shown to learn from.
    virtual bool store(const Figure& figure, const ImageOnInput& placed, Box& box,
                       float* target) const = 0;

    /// What store() has written, on a picture of the input.
    virtual SharedFigure stored(const float* target, const Box& box,
                                const Shape& picture) const = 0;

    virtual bool can_mirror() const {
        return true;
    }

    /// Whether a label has nothing to score a figure by.
    virtual bool is_blank(const Figure& /*figure*/) const {
        return false;
    }
};

}  // namespace dusknet
