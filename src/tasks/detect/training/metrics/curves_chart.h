#pragma once

#include "spec/class_names.h"
#include "tasks/detect/training/metrics/average_precision.h"

namespace dusknet {

/// The precision-recall curves of all classes together, and of each class that has objects. A few
/// classes share one panel, and many get a small panel each.
std::string curves_as_svg(const AveragePrecision& results, const ClassNames& names,
                          const std::string& title);

}  // namespace dusknet
