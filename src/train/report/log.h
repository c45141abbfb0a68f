#pragma once

#include <array>
#include <map>

#include "base/run_files.h"
#include "tasks/training/metric.h"

namespace dusknet {

/// The parts that a detector's loss may have, in the order of the log's columns.
constexpr std::array<const char*, 8> loss_part_names{"box",   "object", "distribution", "giou",
                                                     "class", "mask",   "keypoint",     "angle"};

/// A line of a run's log.
struct LogRow {
    Index step = 0;
    double epoch = 0;  // with its fraction
    double seconds = 0;
    double learning_rate = 0;
    double loss = 0;  // per sample, since the row before

    /// The metrics by their keys, in the row that ends an epoch.
    std::map<std::string, double, std::less<>> validation{};

    /// What `loss` is the sum of, if it has parts.
    std::map<std::string, double, std::less<>> loss_parts{};

    /// NaN if the row lacks it.
    double operator[](const MetricName& name) const {
        const auto found = validation.find(name.key);
        return found != validation.end() ? found->second : NAN;
    }

    /// NaN if the row lacks it.
    double loss_part(const std::string& name) const {
        const auto found = loss_parts.find(name);
        return found != loss_parts.end() ? found->second : NAN;
    }
};

using Log = std::vector<LogRow>;

/// The row with the best validation, or null. The metrics decide in their order, and the earlier
/// row wins a tie. A row whose loss is not finite never wins.
const LogRow* best_row(const Log& log, const std::vector<MetricName>& metrics);

/// With a column for each of the metrics, and then for each part of the loss that any row has.
std::string log_as_csv(const Log& log, const std::vector<MetricName>& metrics);

/// A panel for the loss, one for its parts if it has any, and one for each other metric, over a run
/// that will take `epochs`.
std::string log_as_svg(const Log& log, const std::vector<MetricName>& metrics,
                       const std::string& title, double epochs);

/// Only the epochs, the loss and the validation's columns. Throws if it is no log.
Log read_log(const std::string& path);

struct NamedLog {
    std::string name;
    Log log;
};

/// The run's own saved log, and then those of the other runs on its data in its folder, the latest
/// first.
std::vector<NamedLog> logs_beside(const RunFiles& run, Index most);

/// A panel for the loss and for each metric, with a line for each run that has it.
std::string logs_as_svg(const std::vector<NamedLog>& logs, const std::vector<MetricName>& metrics);

}  // namespace dusknet
