
#include <fmt/format.h>

#include "base/plot.h"
#include "train/report/log.h"

namespace dusknet {
namespace {

constexpr const char* training_colour = "#6b5bb5";
constexpr const char* validation_colour = "#d9730d";
constexpr std::array<const char*, loss_part_names.size()> part_colours{
    "#1f77b4", "#2a9d5c", "#2a9d5c", "#2a9d5c", "#c2407e", "#8a63c9", "#8a63c9", "#8a63c9"};

/// The epochs and values of the rows that have a value.
struct Series {
    PlotPoints points;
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

/// Where a panel lies. Places count from 0, along each row and then down.
struct PanelPlace {
    static constexpr Index in_row = 2;
    static constexpr double margin = 76;
    static constexpr double width = 400;
    static constexpr double height = 270;
    static constexpr double row_height = 366;

    double left;
    double right;
    double top;
    double bottom;

    static PanelPlace at(Index place) {
        const Index row = place / in_row;
        const double left = margin + static_cast<double>(place % in_row) * (margin + width);
        const double top = margin + static_cast<double>(row) * row_height;
        return {left, left + width, top, top + height};
    }

    PlotAxis epoch_axis(double epochs) const {
        return PlotAxis::linear(0, epochs, left, right, true);
    }
};

void draw_series(const PlotPanel& panel, const Series& series, const char* colour) {
    constexpr size_t most_dots = 40;
    if (series.points.size() <= most_dots) {
        panel.draw_dots(series.points, colour, 2.8);
    }
    panel.draw_line(series.points, colour, 1.7);
}

struct LossLine {
    std::string_view name;
    const char* colour;
    Series series;
};

/// Those that have any values.
std::vector<LossLine> total_losses(const Log& log) {
    std::vector<LossLine> lines{{"Training",
                                 training_colour,
                                 {log,
                                  [](const LogRow& row) {
                                      return row.loss;
                                  }}},
                                {"Validation", validation_colour, {log, [](const LogRow& row) {
                                                                       return row[loss_name];
                                                                   }}}};
    std::erase_if(lines, [](const LossLine& line) { return line.series.points.empty(); });
    return lines;
}

std::vector<LossLine> loss_parts(const Log& log) {
    std::vector<LossLine> lines;
    for (size_t i = 0; i < loss_part_names.size(); ++i) {
        Series series(log, [&](const LogRow& row) {
            // A batch without objects has a box loss of 0, which would rule out a log scale.
            const double loss = row.loss_part(loss_part_names[i]);
            return loss > 0 ? loss : NAN;
        });
        if (!series.points.empty()) {
            lines.push_back({loss_part_names[i], part_colours[i], std::move(series)});
        }
    }
    return lines;
}

void draw_losses(Svg& svg, const PanelPlace& place, double epochs, const std::string& title,
                 const std::vector<LossLine>& lines) {
    if (lines.empty()) {
        return;
    }
    double least = INFINITY;
    double most = -INFINITY;
    for (const LossLine& line : lines) {
        least = std::min(least, line.series.least);
        most = std::max(most, line.series.most);
    }
    // A loss falls fast at first, which would flatten the rest of a linear chart.
    const PlotPanel panel{svg, place.epoch_axis(epochs),
                          PlotAxis::logarithmic_if_wide(least, most, place.bottom, place.top)};
    panel.draw_frame(panel.y.logarithmic ? title + " (log scale)" : title, "Epoch");
    const auto key_width = [](const LossLine& line) {
        return 34 + 6.5 * static_cast<double>(line.name.size());
    };
    double key_left = place.right;
    for (const LossLine& line : lines) {
        key_left -= key_width(line);
    }
    for (const LossLine& line : lines) {
        draw_series(panel, line.series, line.colour);
        panel.draw_key(key_left, panel.heading(), line.name, line.colour);
        key_left += key_width(line);
    }
}

/// Fractions are charted as percentages.
double chart_factor(const MetricName& name) {
    return name.is_fraction ? 100 : 1;
}

void draw_metric(Svg& svg, const PanelPlace& place, double epochs, const MetricName& name,
                 const Series& series) {
    const double most = name.is_fraction ? std::max(series.most, 1.0) : series.most;
    PlotPanel panel{svg, place.epoch_axis(epochs),
                    PlotAxis::linear(series.least, most, place.bottom, place.top, false)};
    panel.y.unit = name.is_fraction ? "%" : "";
    panel.draw_frame(fmt::format("Validation {}", name.label), "Epoch");
    draw_series(panel, series, validation_colour);
    const auto describe = [&](double charted) {
        return describe_value(name, charted / chart_factor(name));
    };
    const double peak = name.best == BestWeights::maximize_it ? series.most : series.least;
    const std::string best = name.best != BestWeights::ignore_it ? ", best " + describe(peak) : "";
    svg.text(place.right, panel.heading(),
             fmt::format("Last {}{}", describe(series.points.back().second), best),
             R"(text-anchor="end")");
}

constexpr std::array run_colours{training_colour, "#d9a066", "#7fb7a0",
                                 "#8fb3d9",       "#d98fb3", "#aaaaaa"};

/// With no name, it is the training loss. The first run lies on top.
void draw_runs(Svg& svg, const PanelPlace& place, const std::vector<NamedLog>& logs,
               const std::optional<MetricName>& name) {
    std::vector<Series> lines;
    double epochs = 0;
    double least = INFINITY;
    double most = -INFINITY;
    for (const auto& [run, log] : logs) {
        const Series& line = lines.emplace_back(log, [&](const LogRow& row) {
            return name ? chart_factor(*name) * row[*name] : row.loss;
        });
        epochs = std::max(epochs, log.back().epoch);
        least = std::min(least, line.least);
        most = std::max(most, line.most);
    }
    if (least > most) {
        return;
    }
    const bool is_fraction = name && name->is_fraction;
    PlotPanel panel{
        svg, place.epoch_axis(epochs),
        is_fraction ? PlotAxis::linear(least, std::max(most, 1.0), place.bottom, place.top, false)
                    : PlotAxis::logarithmic_if_wide(least, most, place.bottom, place.top)};
    panel.y.unit = is_fraction ? "%" : "";
    panel.draw_frame(name ? fmt::format("Validation {}", name->label) : "Training loss", "Epoch");
    for (size_t i = lines.size(); i-- > 0;) {
        draw_series(panel, lines[i], run_colours[i % run_colours.size()]);
    }
}

}  // namespace

std::string logs_as_svg(const std::vector<NamedLog>& logs, const std::vector<MetricName>& metrics) {
    const Index panels = 1 + std::ssize(metrics);
    const double bottom = PanelPlace::at(panels - 1).bottom + 70;
    Svg svg(PanelPlace::at(PanelPlace::in_row - 1).right + 28,
            bottom + 20 * static_cast<double>(logs.size()));
    for (Index i = 0; i < panels; ++i) {
        draw_runs(svg, PanelPlace::at(i), logs,
                  i > 0 ? std::optional(metrics[i - 1]) : std::nullopt);
    }
    const PlotPanel key{svg, {}, {}};
    for (size_t i = 0; i < logs.size(); ++i) {
        key.draw_key(PanelPlace::margin, bottom + 20 * static_cast<double>(i),
                     logs[i].name + (i == 0 ? " (this run)" : ""),
                     run_colours[i % run_colours.size()]);
    }
    return svg.finish();
}

std::string log_as_svg(const Log& log, const std::vector<MetricName>& metrics,
                       const std::string& title, double epochs) {
    std::vector<std::pair<MetricName, Series>> charted;
    for (const MetricName& name : metrics) {
        Series series(log, [&](const LogRow& row) { return chart_factor(name) * row[name]; });
        if (name.key != loss_name.key && !series.points.empty()) {
            charted.emplace_back(name, std::move(series));
        }
    }
    const std::vector<LossLine> parts = loss_parts(log);
    const Index loss_panels = parts.empty() ? 1 : 2;
    const Index panels = loss_panels + std::ssize(charted);
    Svg svg(PanelPlace::at(std::min(panels, PanelPlace::in_row) - 1).right + 28,
            PanelPlace::at(panels - 1).bottom + 58);
    svg.text(PanelPlace::margin, 30, title, R"(font-size="17")");
    draw_losses(svg, PanelPlace::at(0), epochs, "Loss", total_losses(log));
    draw_losses(svg, PanelPlace::at(1), epochs, "Loss parts", parts);
    for (Index place = loss_panels; const auto& [name, series] : charted) {
        draw_metric(svg, PanelPlace::at(place++), epochs, name, series);
    }
    return svg.finish();
}

}  // namespace dusknet
