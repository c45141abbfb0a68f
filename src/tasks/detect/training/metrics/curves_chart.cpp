
#include <fmt/format.h>

#include "base/json.h"
#include "base/plot.h"
#include "base/text.h"
#include "tasks/detect/training/metrics/average_precision.h"

namespace dusknet {
namespace {

constexpr const char* overall_colour = "#222";
constexpr const char* faint_colour = "#c9c3e3";
constexpr const char* small_panel_colour = "#6b5bb5";
constexpr std::array class_colours{"#1f77b4", "#d9730d", "#2a9d5c", "#c2407e",
                                   "#6b5bb5", "#b8a000", "#17b0c4", "#8c564b"};

// The large panel, with the key at its right.
constexpr double chart_width = 1000;
constexpr double chart_left = 76;
constexpr double chart_right = 596;
constexpr double chart_top = 76;
constexpr double chart_bottom = 456;

// The small panels below it.
constexpr Index small_in_row = 7;
constexpr double small_top = chart_bottom + 130;
constexpr double small_step = 130;

struct ClassCurve {
    std::string name;
    double average_precision;
    PlotPoints points;
};

/// The corners of a curve's steps, as percentages. Steps too small to see are merged.
PlotPoints corners_of(const PrecisionCurve& curve) {
    constexpr double least_drop = 0.2;
    const auto recall_at = [&](Index found) {
        return 100 * static_cast<double>(found) / static_cast<double>(curve.objects());
    };
    PlotPoints corners{{0, 100 * curve.precision_at(0)}};
    for (Index found = 1; found <= curve.objects(); ++found) {
        const double before = corners.back().second;
        const double precision = 100 * curve.precision_at(found);
        if (before - precision >= least_drop) {
            corners.emplace_back(recall_at(found - 1), before);
            corners.emplace_back(recall_at(found - 1), precision);
        }
    }
    corners.emplace_back(100, corners.back().second);
    return corners;
}

/// Cuts a name to about the width of `room` Latin letters.
std::string fitted_name(const std::string& name, Index room) {
    std::string fitted;
    for (const char byte : valid_utf8(name)) {
        const auto value = static_cast<unsigned char>(byte);
        const bool starts_letter = (value & 0xc0) != 0x80;
        const bool is_wide = value >= 0xe3;  // as Chinese letters and emoji are
        room -= starts_letter ? (is_wide ? 2 : 1) : 0;
        if (room < 0) {
            return fitted + "…";
        }
        fitted += byte;
    }
    return fitted;
}

PlotAxis percent_axis(double first_pixel, double last_pixel) {
    PlotAxis axis = PlotAxis::linear(0, 100, first_pixel, last_pixel, true);
    axis.unit = "%";
    return axis;
}

/// Writes the lines of the key, from the top down.
class CurveKey {
public:
    explicit CurveKey(const PlotPanel& panel) : panel_(panel) {}

    void add_line(std::string_view name, const char* colour) {
        panel_.draw_key(left, next_baseline(), name, colour);
    }

    void add_class(const ClassCurve& curve, const char* colour) {
        add_line(fitted_name(curve.name, 28), colour);
        panel_.svg.text(chart_width - 28, baseline_,
                        fmt::format("AP {:.1f}%", 100 * curve.average_precision),
                        R"(text-anchor="end")");
    }

    void add_dot(std::string_view meaning) {
        panel_.svg.circle(left + 9, next_baseline() - 4.5, 5.5, "");
        panel_.svg.text(left + 24, baseline_, meaning);
    }

    void add_note(std::string_view note) {
        panel_.svg.text(left, next_baseline() + 8, note, R"(fill="#666")");
    }

private:
    static constexpr double left = chart_right + 40;

    double next_baseline() {
        baseline_ += 24;
        return baseline_;
    }

    const PlotPanel& panel_;
    double baseline_ = chart_top - 14;
};

void draw_small_panel(Svg& svg, Index place, const ClassCurve& curve) {
    constexpr double width = 114;
    constexpr double height = 80;
    const Index row = place / small_in_row;
    const double left = chart_left + small_step * static_cast<double>(place % small_in_row);
    const double top = small_top + small_step * static_cast<double>(row);
    const PlotPanel panel{svg, percent_axis(left, left + width), percent_axis(top + height, top)};
    svg.rectangle(left, top, width, height, R"(fill="#f5f4fa" stroke="#ddd")");
    panel.draw_line(curve.points, small_panel_colour, 1.7);
    svg.text(left, top - 21, fitted_name(curve.name, 15), R"(font-size="12" font-weight="bold")");
    svg.text(left, top - 6, fmt::format("AP {:.1f}%", 100 * curve.average_precision),
             R"(font-size="12")");
}

}  // namespace

std::string curves_as_svg(const AveragePrecision& results, const ClassNames& names,
                          const std::string& title) {
    const DetectorScore score = results.score();
    std::vector<ClassCurve> curves;
    for (Index number = 0; number < std::ssize(score.classes); ++number) {
        if (const DetectionCounts& one = score.classes[number]; one.objects > 0) {
            curves.push_back(
                {names.of(number), one.average_precision, corners_of(results.curve_of(number))});
        }
    }
    const bool are_few = curves.size() <= class_colours.size();
    const auto small_rows = static_cast<double>(divide_up(std::ssize(curves), small_in_row));
    Svg svg(chart_width, are_few ? chart_bottom + 58 : small_top + small_step * small_rows - 26);
    svg.text(chart_left, 30, title, R"(font-size="17")");
    const PlotPanel panel{svg, percent_axis(chart_left, chart_right),
                          percent_axis(chart_bottom, chart_top)};
    panel.draw_frame(fmt::format("Precision and recall at IoU {}", results.rules().iou), "Recall");
    svg.upright_text(22, (chart_top + chart_bottom) / 2, "Precision", R"(text-anchor="middle")");

    CurveKey key(panel);
    for (Index i = 0; i < std::ssize(curves); ++i) {
        if (are_few) {
            panel.draw_line(curves[i].points, class_colours[i], 1.7);
            key.add_class(curves[i], class_colours[i]);
        } else {
            panel.draw_line(curves[i].points, faint_colour, 0.8);
            draw_small_panel(svg, i, curves[i]);
        }
    }
    if (!are_few) {
        key.add_line("Each class, also shown below", faint_colour);
    }
    if (score.classes.size() > 1) {
        panel.draw_line(corners_of(results.overall_curve()), overall_colour, 2.8);
        key.add_line("All classes together", overall_colour);
    }
    if (const std::optional<BestThreshold> best = results.best_threshold()) {
        panel.draw_dots({{100 * best->recall, 100 * best->precision}}, overall_colour, 5.5);
        key.add_dot(
            fmt::format("Best F1 {:.1f}%, above probability {}", 100 * best->f1, best->threshold));
    }
    if (const Index absent = std::ssize(score.classes) - std::ssize(curves); absent > 0) {
        key.add_note(fmt::format("Not drawn: {} with no objects", count_of(absent, "class")));
    }
    return svg.finish();
}

}  // namespace dusknet
