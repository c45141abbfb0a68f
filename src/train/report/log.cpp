#include "train/report/log.h"

#include <fmt/core.h>

#include "base/svg.h"

namespace dusknet {
namespace {

constexpr const char* training_colour = "#6b5bb5";
constexpr const char* validation_colour = "#d9730d";

/// Maps values to pixels, and knows round values to mark.
struct Axis {
    double least;
    double most;
    double first_pixel;
    double last_pixel;
    bool logarithmic = false;
    std::vector<double> ticks{};

    /// Widens the range to round values, unless it is `exact`.
    static Axis linear(double least, double most, double first_pixel, double last_pixel,
                       bool exact) {
        const double rough = std::max({most - least, std::abs(most) / 1000, 1e-9}) / 6;
        const double power = std::pow(10, std::floor(std::log10(rough)));
        const double step =
            power * (rough > 5 * power ? 10 : (rough > 2 * power ? 5 : (rough > power ? 2 : 1)));
        const Index last =
            std::llround(exact ? std::floor(most / step + 1e-9) : std::ceil(most / step - 1e-9));
        const Index first =
            std::min<Index>(std::llround(std::floor(least / step + 1e-9)), last - 1);
        Axis axis{static_cast<double>(first) * step,
                  exact ? most : static_cast<double>(last) * step, first_pixel, last_pixel};
        for (Index i = first; i <= last; ++i) {
            axis.ticks.push_back(static_cast<double>(i) * step);
        }
        return axis;
    }

    /// A loss falls fast at first, which would flatten the rest of a linear chart.
    static Axis for_losses(double least, double most, double first_pixel, double last_pixel) {
        if (least <= 0 || most < 10 * least) {
            return linear(least, most, first_pixel, last_pixel, false);
        }
        Axis axis{least / 1.15, most * 1.15, first_pixel, last_pixel, true};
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

/// The epochs and values of the rows that have a column.
struct Series {
    std::vector<std::pair<double, double>> points;
    double least = INFINITY;
    double most = -INFINITY;

    Series(const std::vector<LogRow>& log, double LogRow::*column, double factor = 1) {
        for (const LogRow& row : log) {
            // As a float32, which is what was measured, no value can overflow an axis's arithmetic.
            if (const double value = static_cast<float>(factor * (row.*column));
                std::isfinite(value)) {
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
    Axis x;
    Axis y;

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

std::string csv_field(double value) {
    return std::isnan(value) ? "" : fmt::format("{:.6g}", value);
}

}  // namespace

std::string log_as_csv(const std::vector<LogRow>& log) {
    std::string text = "step,epoch,seconds,learning_rate,loss,valid_loss,valid_top1\n";
    for (const LogRow& row : log) {
        text += fmt::format("{},{:.6g},{:.2f},{:.6g},{:.6g},{},{}\n", row.step, row.epoch,
                            row.seconds, row.learning_rate, row.loss, csv_field(row.valid_loss),
                            csv_field(row.valid_top1));
    }
    return text;
}

std::string log_as_svg(const std::vector<LogRow>& log, const std::string& title, double epochs) {
    constexpr double margin = 76;
    const Series training(log, &LogRow::loss);
    const Series validation(log, &LogRow::valid_loss);
    const Series accuracy(log, &LogRow::valid_top1, 100);
    const int panels = accuracy.points.empty() ? 1 : 2;
    Svg svg(panels * (margin + Panel::width) + 28, Panel::bottom + 58);
    svg.text(margin, 30, title, R"(font-size="17")");
    const auto epochs_from = [&](double left) {
        return Axis::linear(0, epochs, left, left + Panel::width, true);
    };

    if (!training.points.empty()) {
        const Panel losses{
            svg, epochs_from(margin),
            Axis::for_losses(std::min(training.least, validation.least),
                             std::max(training.most, validation.most), Panel::bottom, Panel::top)};
        losses.draw_frame(losses.y.logarithmic ? "Loss (log scale)" : "Loss", "");
        losses.draw_line(training, training_colour);
        losses.draw_key(validation.points.empty() ? 0 : 1, "Training", training_colour);
        if (!validation.points.empty()) {
            losses.draw_line(validation, validation_colour);
            losses.draw_key(0, "Validation", validation_colour);
        }
    }
    if (!accuracy.points.empty()) {
        const Panel right{svg, epochs_from(2 * margin + Panel::width),
                          Axis::linear(accuracy.least, std::max(accuracy.most, 1.0), Panel::bottom,
                                       Panel::top, false)};
        right.draw_frame("Validation accuracy", "%");
        right.draw_line(accuracy, validation_colour);
        svg.text(
            right.x.last_pixel, Panel::top - 14,
            fmt::format("Last {:.2f}%, best {:.2f}%", accuracy.points.back().second, accuracy.most),
            R"(text-anchor="end")");
    }
    return svg.finish();
}

}  // namespace dusknet
