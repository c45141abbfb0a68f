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

    /// On the box's top edge, and moved into the image and off other labels where it must be.
    void label(const Box& box, const std::string& text, Colour colour);

    /// Like label(), but leaves out one that would dwarf its box or hide another label.
    void label_if_room(const Box& box, const std::string& text, Colour colour);

private:
    static constexpr Index most_legible_labels = 100;

    PixelArea pixels_of(const Box& box) const;
    PixelArea area_above(const Box& box, const std::string& text) const;
    bool hides_a_label(const PixelArea& area) const;
    void write_label(const PixelArea& area, const std::string& text, Colour colour);

    Canvas& canvas_;
    Shape shape_;
    Index scale_;
    std::vector<PixelArea> labels_;
};

}  // namespace dusknet
