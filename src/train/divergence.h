#pragma once

#include "train/training.h"

namespace dusknet {

/// Takes a step whose loss was not finite again, on an unfused plan, to see where that began.
/// Returns the end of a sentence, such as ", first in layer 3 [connected]". It is empty if the
/// unfused plan does not fit in memory.
std::string trace_divergence(Plan& network, const TrainingRun& run, Index step,
                             const Samples& samples, std::span<const Index> chosen);

}  // namespace dusknet
