#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "base/index.h"

namespace dusknet {

/// A line of a run's log. The validation figures are NaN except at the end of an epoch.
struct LogRow {
    Index step = 0;
    double epoch = 0;  // with its fraction
    double seconds = 0;
    double learning_rate = 0;
    double loss = 0;  // per sample, since the row before
    double valid_loss = NAN;
    double valid_top1 = NAN;
};

std::string log_as_csv(const std::vector<LogRow>& log);

/// A chart of loss and accuracy over a run that will take `epochs`.
std::string log_as_svg(const std::vector<LogRow>& log, const std::string& title, double epochs);

}  // namespace dusknet
