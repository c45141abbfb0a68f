#include "metrics/metric.h"

#include <fmt/format.h>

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
    std::string text;
    for (const auto& [name, value] : ordered) {
        text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name.label,
                            describe_value(name, value));
    }
    return text;
}

std::string describe_value(const MetricName& name, double value) {
    if (name.is_fraction) {
        return fmt::format("{:.2f}%", 100 * value);
    }
    const bool is_whole_enough = value >= 999.5 && value < 1e12;  // as an error in prices is
    return is_whole_enough ? fmt::format("{:.0f}", value) : fmt::format("{:#.4g}", value);
}

}  // namespace dusknet
