#pragma once

#include "train/report/log.h"

namespace dusknet {

/// A panel for the loss, one for its parts if it has any, and one for each other metric, over a run
/// that will take `epochs`.
std::string log_as_svg(const Log& log, const std::vector<MetricName>& metrics,
                       const std::string& title, double epochs);

}  // namespace dusknet
