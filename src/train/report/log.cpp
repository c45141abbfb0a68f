#include "train/report/log.h"

#include <fmt/format.h>

namespace dusknet {
namespace {

/// Comparisons with NaN are false, so a metric that either row lacks decides nothing.
bool is_better(const LogRow& row, const LogRow& other, const std::vector<MetricName>& metrics) {
    for (const MetricName& name : metrics) {
        const bool differs = row[name] > other[name] || row[name] < other[name];
        if (differs && name.best != BestWeights::ignore_it) {
            return (row[name] > other[name]) == (name.best == BestWeights::maximize_it);
        }
    }
    return false;
}

/// With the comma before it. It is empty for NaN.
std::string csv_cell(double value) {
    return std::isnan(value) ? "," : fmt::format(",{:.6g}", value);
}

}  // namespace

const LogRow* best_row(const Log& log, const std::vector<MetricName>& metrics) {
    const bool has_loss = std::ranges::any_of(
        metrics, [](const MetricName& name) { return name.key == loss_name.key; });
    const LogRow* best = nullptr;
    for (const LogRow& row : log) {
        const bool counts = has_loss ? std::isfinite(row[loss_name]) : !row.validation.empty();
        if (counts && (best == nullptr || is_better(row, *best, metrics))) {
            best = &row;
        }
    }
    return best;
}

std::string log_as_csv(const Log& log, const std::vector<MetricName>& metrics) {
    // Every log has these two, in these places, so that scripts can count on them.
    std::vector<MetricName> columns{loss_name, accuracy_name};
    std::ranges::copy_if(metrics, std::back_inserter(columns), [](const MetricName& name) {
        return name.key != loss_name.key && name.key != accuracy_name.key;
    });
    std::vector<const char*> parts;
    for (const char* part : loss_part_names) {
        if (std::any_of(log.begin(), log.end(),
                        [&](const LogRow& row) { return row.loss_parts.contains(part); })) {
            parts.push_back(part);
        }
    }
    std::string text = "step,epoch,seconds,learning_rate,loss";
    for (const MetricName& name : columns) {
        text += fmt::format(",valid_{}", name.key);
    }
    for (const char* part : parts) {
        text += fmt::format(",{}_loss", part);
    }
    for (const LogRow& row : log) {
        text += fmt::format("\n{},{:.6g},{:.2f},{:.6g},{:.6g}", row.step, row.epoch, row.seconds,
                            row.learning_rate, row.loss);
        for (const MetricName& name : columns) {
            text += csv_cell(row[name]);
        }
        for (const char* part : parts) {
            text += csv_cell(row.loss_part(part));
        }
    }
    return text + '\n';
}

}  // namespace dusknet
