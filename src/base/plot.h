#pragma once

// The axes, frames and lines of charts.

#include <utility>
#include <vector>

#include "base/svg.h"

namespace dusknet {

/// Maps values to pixels, and knows round values to mark.
struct PlotAxis {
    double least;
    double most;
    double first_pixel;
    double last_pixel;
    bool logarithmic = false;
    std::vector<double> ticks{};
    std::string_view unit{};  // follows each tick's number

    /// Widens the range to round values, unless it is `exact`.
    static PlotAxis linear(double least, double most, double first_pixel, double last_pixel,
                           bool exact);

    /// Logarithmic if the values are positive and span a factor of ten, and otherwise linear.
    static PlotAxis logarithmic_if_wide(double least, double most, double first_pixel,
                                        double last_pixel);

    double pixel(double value) const;
};

/// Values along x and y.
using PlotPoints = std::vector<std::pair<double, double>>;

/// A pair of axes in a drawing. `y` runs from the bottom up. A colour is never a user's text.
struct PlotPanel {
    Svg& svg;
    PlotAxis x;
    PlotAxis y;

    /// The baseline of the text above the panel.
    double heading() const {
        return y.last_pixel - 14;
    }

    /// The grid and the ticks, with `title` above them and `x_name` below.
    void draw_frame(std::string_view title, std::string_view x_name) const;

    void draw_line(const PlotPoints& points, std::string_view colour, double thickness) const;
    void draw_dots(const PlotPoints& points, std::string_view colour, double radius) const;

    /// An entry of a key: a stroke of the colour that starts at `left`, and then its name.
    void draw_key(double left, double baseline, std::string_view name,
                  std::string_view colour) const;
};

}  // namespace dusknet
