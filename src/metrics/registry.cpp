#include "metrics/metric.h"

namespace dusknet {

// One line for each metric. Its own file defines make_NAME_metric, which gives null if the metric
// does not apply.
#define DUSKNET_METRICS(METRIC) \
    METRIC(accuracy)            \
    METRIC(perplexity)          \
    METRIC(absolute_error)      \
    METRIC(average_precision)

#define DUSKNET_DECLARE_METRIC(name) \
    std::unique_ptr<Metric> make_##name##_metric(const MetricSetup& setup);
DUSKNET_METRICS(DUSKNET_DECLARE_METRIC)

std::vector<std::unique_ptr<Metric>> make_metrics(const MetricSetup& setup) {
#define DUSKNET_LIST_METRIC(name) make_##name##_metric,
    std::vector<std::unique_ptr<Metric>> metrics;
    for (const auto make : {DUSKNET_METRICS(DUSKNET_LIST_METRIC)}) {
        if (std::unique_ptr<Metric> metric = make(setup)) {
            metrics.push_back(std::move(metric));
        }
    }
    return metrics;
}

}  // namespace dusknet
