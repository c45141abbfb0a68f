#pragma once

#include "tasks/figure.h"

namespace dusknet {

/// Draws boxes and their labels. Lines and letters grow with the canvas.
class BoxPainter {
public:
    struct Stroke {
        Index thickness;
        bool is_dashed;
    };

    explicit BoxPainter(Canvas& canvas);

    void outline(const Box& box, Colour colour, Stroke stroke = {2, false});

    /// An object's figure, if it has one, and its box unless that replaces it.
    void paint(const Box& box, const SharedFigure& figure, Colour colour);

    /// Follows the painting of all boxes, the most important first. A label goes where it hides
    /// no other label and, if it can, no object's top, where faces are. A small box gets smaller
    /// letters and no `detail`. A label is left out if it finds no room, or in a crowd if it would
    /// dwarf its box.
    void label(const Box& box, const std::string& name, Colour colour,
               const std::string& detail = "");

private:
    static constexpr Index most_legible_labels = 100;
    static constexpr Index boxes_in_crowd = 10;

    PixelArea pixels_of(const Box& box) const;
    std::optional<PixelArea> place_for_label(const PixelArea& box, Index height, Index width) const;

    Canvas& canvas_;
    Shape shape_;
    Index scale_;
    std::vector<PixelArea> tops_;
    std::vector<PixelArea> labels_;
};

}  // namespace dusknet
