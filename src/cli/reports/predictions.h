#pragma once

#include "cli/reports/progress.h"
#include "jobs/predict/job.h"

namespace dusknet::cli {

void print_as_text(const Prediction& one, const Model& model, const Legend& legend);

/// With a table's own cells, so that a row's id and the rest come along, or else with its number.
void print_as_csv(const Prediction& row, const Model& model, const Legend& legend);

/// Follows a predicting job on the terminal. Ctrl-C ends a video in good order.
struct PredictionConsole {
    int status = 0;  // to exit with
    std::optional<Interruptible> interruptions;

    PredictionObserver observer(std::function<void(const Prediction&)> print);
};

}  // namespace dusknet::cli
