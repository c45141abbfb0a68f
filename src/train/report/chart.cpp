#include "train/report/chart.h"

#include <fmt/format.h>

#include "base/svg.h"

namespace dusknet {
namespace {

constexpr const char* training_colour = "#6b5bb5";
constexpr const char* validation_colour = "#d9730d";

/// Maps values to pixels, and knows round values to mark.
struct ChartAxis {
    double least;
    double most;
    double first_pixel;
    double last_pixel;
    bool logarithmic = false;
    std::vector<double> ticks{};

    /// Widens the range to round values, unless it is `exact`.
    static ChartAxis linear(double least, double most, double first_pixel, double last_pixel,
                            bool exact) {
        const double rough = std::max({most - least, std::abs(most) / 1000, 1e-9}) / 6;
        const double power = std::pow(10, std::floor(std::log10(rough)));
        const double step =
            power * (rough > 5 * power ? 10 : (rough > 2 * power ? 5 : (rough > power ? 2 : 1)));
        const Index last =
            std::llround(exact ? std::floor(most / step + 1e-9) : std::ceil(most / step - 1e-9));
        const Index first =
            std::min<Index>(std::llround(std::floor(least / step + 1e-9)), last - 1);
        ChartAxis axis{static_cast<double>(first) * step,
                       exact ? most : static_cast<double>(last) * step, first_pixel, last_pixel};
        for (Index i = first; i <= last; ++i) {
            axis.ticks.push_back(static_cast<double>(i) * step);
        }
        return axis;
    }

    /// A loss falls fast at first, which would flatten the rest of a linear chart.
    static ChartAxis for_losses(double least, double most, double first_pixel, double last_pixel) {
        if (least <= 0 || most < 10 * least) {
            return linear(least, most, first_pixel, last_pixel, false);
        }
        ChartAxis axis{least / 1.15, most * 1.15, first_pixel, last_pixel, true};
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

    double pixel(double value) const {
        const double fraction = logarithmic ? std::log(value / least) / std::log(most / least)
                                            : (value - least) / (most - least);
        return std::lerp(first_pixel, last_pixel, fraction);
    }
};

/// The epochs and values of the rows that have a value.
struct Series {
    std::vector<std::pair<double, double>> points;
    double least = INFINITY;
    double most = -INFINITY;

    Series(const Log& log, const std::function<double(const LogRow&)>& value_of) {
        for (const LogRow& row : log) {
            // As a float32, which is what was measured, no value can overflow an axis's arithmetic.
            if (const double value = static_cast<float>(value_of(row)); std::isfinite(value)) {
                points.emplace_back(row.epoch, value);
                least = std::min(least, value);
                most = std::max(most, value);
            }
        }
    }
};

struct Panel {
    static constexpr double width = 400;
    static constexpr double top = 76;
    static constexpr double bottom = 346;

    Svg& svg;
    ChartAxis x;
    ChartAxis y;

    void draw_frame(std::string_view title, std::string_view unit) const {
        svg.text(x.first_pixel, top - 14, title, R"(font-weight="bold")");
        for (const double tick : y.ticks) {
            svg.path(fmt::format("M{} {:.1f}H{}", x.first_pixel, y.pixel(tick), x.last_pixel),
                     R"(stroke="#e3e3e3")");
            svg.text(x.first_pixel - 8, y.pixel(tick) + 4, fmt::format("{:g}{}", tick, unit),
                     R"(text-anchor="end")");
        }
        for (const double tick : x.ticks) {
            svg.path(fmt::format("M{:.1f} {}v5", x.pixel(tick), bottom), R"(stroke="#777")");
            svg.text(x.pixel(tick), bottom + 20, fmt::format("{:g}", tick),
                     R"(text-anchor="middle")");
        }
        svg.path(fmt::format("M{} {}H{}", x.first_pixel, bottom, x.last_pixel), R"(stroke="#777")");
        svg.text(x.first_pixel + width / 2, bottom + 42, "Epoch", R"(text-anchor="middle")");
    }

    void draw_line(const Series& series, const char* colour) const {
        constexpr size_t most_dots = 40;
        std::string commands;
        for (const auto& [epoch, value] : series.points) {
            commands += fmt::format("{}{:.1f} {:.1f}", commands.empty() ? 'M' : 'L', x.pixel(epoch),
                                    y.pixel(value));
            if (series.points.size() <= most_dots) {
                svg.circle(x.pixel(epoch), y.pixel(value), 2.8,
                           fmt::format(R"(fill="{}")", colour));
            }
        }
        svg.path(commands,
                 fmt::format(R"(stroke="{}" stroke-width="1.7" stroke-linejoin="round")", colour));
    }

    /// Place 0 is at the right.
    void draw_key(int place, std::string_view name, const char* colour) const {
        const double left = x.last_pixel - 92 * (place + 1) + 4;
        svg.rectangle(left, top - 20, 18, 3, fmt::format(R"(fill="{}")", colour));
        svg.text(left + 24, top - 14, name);
    }
};

constexpr double panel_margin = 76;

/// The horizontal axis of panel number `place`, from 0 at the left.
ChartAxis epoch_axis(Index place, double epochs) {
    const double left = panel_margin + static_cast<double>(place) * (panel_margin + Panel::width);
    return ChartAxis::linear(0, epochs, left, left + Panel::width, true);
}

void draw_losses(Svg& svg, const Log& log, double epochs) {
    const Series training(log, [](const LogRow& row) { return row.loss; });
    const Series validation(log, [](const LogRow& row) { return row[loss_name]; });
    if (training.points.empty()) {
        return;
    }
    const Panel panel{
        svg, epoch_axis(0, epochs),
        ChartAxis::for_losses(std::min(training.least, validation.least),
                              std::max(training.most, validation.most), Panel::bottom, Panel::top)};
    panel.draw_frame(panel.y.logarithmic ? "Loss (log scale)" : "Loss", "");
    panel.draw_line(training, training_colour);
    panel.draw_key(validation.points.empty() ? 0 : 1, "Training", training_colour);
    if (!validation.points.empty()) {
        panel.draw_line(validation, validation_colour);
        panel.draw_key(0, "Validation", validation_colour);
    }
}

/// Fractions are charted as percentages.
double chart_factor(const MetricName& name) {
    return name.is_fraction ? 100 : 1;
}

void draw_metric(Svg& svg, const MetricName& name, const Series& series, const ChartAxis& epochs) {
    const double most = name.is_fraction ? std::max(series.most, 1.0) : series.most;
    const Panel panel{svg, epochs,
                      ChartAxis::linear(series.least, most, Panel::bottom, Panel::top, false)};
    panel.draw_frame(fmt::format("Validation {}", name.label), name.is_fraction ? "%" : "");
    panel.draw_line(series, validation_colour);
    const auto describe = [&](double charted) {
        return describe_value(name, charted / chart_factor(name));
    };
    const double peak = name.best == BestWeights::maximize_it ? series.most : series.least;
    const std::string best = name.best != BestWeights::ignore_it ? ", best " + describe(peak) : "";
    svg.text(panel.x.last_pixel, Panel::top - 14,
             fmt::format("Last {}{}", describe(series.points.back().second), best),
             R"(text-anchor="end")");
}

}  // namespace

std::string log_as_svg(const Log& log, const std::vector<MetricName>& metrics,
                       const std::string& title, double epochs) {
    std::vector<std::pair<MetricName, Series>> charted;
    for (const MetricName& name : metrics) {
        Series series(log, [&](const LogRow& row) { return chart_factor(name) * row[name]; });
        if (name.key != loss_name.key && !series.points.empty()) {
            charted.emplace_back(name, std::move(series));
        }
    }
    Svg svg(epoch_axis(std::ssize(charted), epochs).last_pixel + 28, Panel::bottom + 58);
    svg.text(panel_margin, 30, title, R"(font-size="17")");
    draw_losses(svg, log, epochs);
    for (Index place = 1; const auto& [name, series] : charted) {
        draw_metric(svg, name, series, epoch_axis(place++, epochs));
    }
    return svg.finish();
}

}  // namespace dusknet
