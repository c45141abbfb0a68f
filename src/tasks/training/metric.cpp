#include "tasks/training/metric.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "base/lists.h"
#include "base/spelling.h"
#include "base/text.h"

namespace dusknet {

double Metrics::operator[](const MetricName& name) const {
    const auto found = std::find_if(entries.begin(), entries.end(),
                                    [&](const Entry& entry) { return entry.name.key == name.key; });
    return found != entries.end() ? found->value : NAN;
}

std::string Metrics::describe() const {
    std::vector<Entry> ordered = entries;
    std::stable_partition(ordered.begin(), ordered.end(), [](const Entry& entry) {
        return entry.name.best != BestWeights::ignore_it;
    });
    const auto as_text = [](const Entry& one) {
        return fmt::format("{} {}", one.name.label, describe_value(one.name, one.value));
    };
    return join(transformed(ordered, as_text), ", ");
}

std::string describe_value(const MetricName& name, double value) {
    if (name.is_fraction) {
        return fmt::format("{:.2f}%", 100 * value);
    }
    const bool is_whole_enough = value >= 999.5 && value < 1e12;  // as an error in prices is
    return is_whole_enough ? fmt::format("{:.0f}", value) : fmt::format("{:#.4g}", value);
}

std::string percent_or_dash(double fraction) {
    return std::isnan(fraction) ? "-" : fmt::format("{:.2f}%", 100 * fraction);
}

std::string Metric::text(const Report& report) const {
    return fmt::format("{}: {}\n", count_of(report.metrics.samples, "sample"),
                       report.metrics.describe());
}

/// Scripts may count on `loss` and `top1`, even where that is null.
Json Metric::json(const Report& report) const {
    const Metrics& metrics = report.metrics;
    Json object = Json::object({{"images", metrics.samples}});
    object.set(loss_name.key, metrics[loss_name]);
    object.set(accuracy_name.key, metrics[accuracy_name]);
    for (const auto& [name, value] : metrics.entries) {
        object.set(name.key, value);
    }
    return object;
}

void ReportOptions::require_no_classes(const std::string& cfg, std::string_view learned) const {
    if (!confusion.empty()) {
        fail("{} needs classes, but {} learns {}", spell_option("confusion"), cfg, learned);
    }
}

}  // namespace dusknet
