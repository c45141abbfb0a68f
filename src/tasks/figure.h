#pragma once

#include <memory>

#include "base/json.h"
#include "image/canvas.h"
#include "image/silhouette.h"

namespace dusknet {

struct Keypoint {
    float x;
    float y;
    float score;  // in a label, 1 or 0 for whether it is given
};

class Figure;
using SharedFigure = std::shared_ptr<const Figure>;

/// What an object has besides its box: its mask, its keypoints or its turned box, in pixels of its
/// image. Another figure that a method takes must be of the same kind.
class Figure {
public:
    virtual ~Figure() = default;

    /// From 0 to 1. With a crowd, it is the share of this one that lies within the other.
    virtual double overlap(const Figure& truth, bool is_crowd) const = 0;

    /// Each place goes to place * scale + shift.
    virtual SharedFigure scaled(Vertex scale, Vertex shift) const = 0;

    /// For the parts of an object that two tiles show.
    virtual SharedFigure joined_with(const Figure& other) const = 0;

    /// Whether it is drawn and suppressed in place of the box.
    virtual bool replaces_box() const {
        return false;
    }

    /// The end of its object's line of text.
    virtual std::string summary() const = 0;

    virtual void add_to(Json& detection) const = 0;
    virtual void draw(Canvas& canvas, Colour colour, double thickness) const = 0;

    /// What follows the class in a row of labels, as fractions of the image. It may be empty.
    virtual std::vector<double> label_row(const Box& box, const Shape& image) const = 0;

    // Each kind has one of these.
    virtual const Silhouette* mask() const {
        return nullptr;
    }

    virtual std::span<const Keypoint> keypoints() const {
        return {};
    }

    virtual Polygon corners() const {
        return {};
    }
};

/// As a list of x, y pairs.
Json json_of(const Polygon& corners);

/// Each x and y, as a fraction of the image.
std::vector<double> label_row_of(const Polygon& corners, const Shape& image);

}  // namespace dusknet
