#include "base/plot.h"

#include <fmt/format.h>

#include <cmath>

#include "base/index.h"

namespace dusknet {

PlotAxis PlotAxis::linear(double least, double most, double first_pixel, double last_pixel,
                          bool exact) {
    const double rough = std::max({most - least, std::abs(most) / 1000, 1e-9}) / 6;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double step =
        power * (rough > 5 * power ? 10 : (rough > 2 * power ? 5 : (rough > power ? 2 : 1)));
    const Index last =
        std::llround(exact ? std::floor(most / step + 1e-9) : std::ceil(most / step - 1e-9));
    const Index first = std::min<Index>(std::llround(std::floor(least / step + 1e-9)), last - 1);
    PlotAxis axis{static_cast<double>(first) * step,
                  exact ? most : static_cast<double>(last) * step, first_pixel, last_pixel};
    for (Index i = first; i <= last; ++i) {
        axis.ticks.push_back(static_cast<double>(i) * step);
    }
    return axis;
}

PlotAxis PlotAxis::logarithmic_if_wide(double least, double most, double first_pixel,
                                       double last_pixel) {
    if (least <= 0 || most < 10 * least) {
        return linear(least, most, first_pixel, last_pixel, false);
    }
    PlotAxis axis{least / 1.15, most * 1.15, first_pixel, last_pixel, true};
    const auto decades = static_cast<int>(std::log10(most / least));
    for (auto power = static_cast<int>(std::floor(std::log10(axis.least)));
         std::pow(10, power) <= axis.most; power += 1 + decades / 10) {
        for (const double digit : {1, 2, 5}) {
            const double tick = digit * std::pow(10, power);
            if (tick >= axis.least && tick <= axis.most && (digit == 1 || decades < 4)) {
                axis.ticks.push_back(tick);
            }
        }
    }
    return axis;
}

double PlotAxis::pixel(double value) const {
    const double fraction = logarithmic ? std::log(value / least) / std::log(most / least)
                                        : (value - least) / (most - least);
    return std::lerp(first_pixel, last_pixel, fraction);
}

void PlotPanel::draw_frame(std::string_view title, std::string_view x_name) const {
    const double bottom = y.first_pixel;
    svg.text(x.first_pixel, heading(), title, R"(font-weight="bold")");
    for (const double tick : y.ticks) {
        svg.path(fmt::format("M{} {:.1f}H{}", x.first_pixel, y.pixel(tick), x.last_pixel),
                 R"(stroke="#e3e3e3")");
        svg.text(x.first_pixel - 8, y.pixel(tick) + 4, fmt::format("{:g}{}", tick, y.unit),
                 R"(text-anchor="end")");
    }
    for (const double tick : x.ticks) {
        svg.path(fmt::format("M{:.1f} {}v5", x.pixel(tick), bottom), R"(stroke="#777")");
        svg.text(x.pixel(tick), bottom + 20, fmt::format("{:g}{}", tick, x.unit),
                 R"(text-anchor="middle")");
    }
    svg.path(fmt::format("M{} {}H{}", x.first_pixel, bottom, x.last_pixel), R"(stroke="#777")");
    svg.text((x.first_pixel + x.last_pixel) / 2, bottom + 42, x_name, R"(text-anchor="middle")");
}

void PlotPanel::draw_line(const PlotPoints& points, std::string_view colour,
                          double thickness) const {
    std::string commands;
    for (const auto& [across, up] : points) {
        commands += fmt::format("{}{:.1f} {:.1f}", commands.empty() ? 'M' : 'L', x.pixel(across),
                                y.pixel(up));
    }
    svg.path(commands, fmt::format(R"(stroke="{}" stroke-width="{:g}" stroke-linejoin="round")",
                                   colour, thickness));
}

void PlotPanel::draw_dots(const PlotPoints& points, std::string_view colour, double radius) const {
    for (const auto& [across, up] : points) {
        svg.circle(x.pixel(across), y.pixel(up), radius, fmt::format(R"(fill="{}")", colour));
    }
}

void PlotPanel::draw_key(double left, double baseline, std::string_view name,
                         std::string_view colour) const {
    svg.rectangle(left, baseline - 6, 18, 3, fmt::format(R"(fill="{}")", colour));
    svg.text(left + 24, baseline, name);
}

}  // namespace dusknet
