#pragma once

#include "tasks/training/adapting.h"

namespace dusknet {

/// Keeps the classes that the data lacks, if it adds others. With adapt=1, also chooses the input's
/// size from the objects' sizes, and the run's length from the set's.
std::vector<Adaptation> adapt_detector(const AdaptingSetup& setup);

}  // namespace dusknet
