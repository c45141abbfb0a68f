#pragma once

#include "train/trainer.h"

namespace dusknet {

/// Takes a step whose loss was not finite again, on an unfused plan, to see where that began.
/// Returns the end of a sentence, such as ", first in layer 3 [connected]". It is empty if the
/// unfused plan does not fit in memory.
std::string trace_divergence(const Plan& plan, const BatchReader& reader,
                             std::span<const Index> chosen, const BatchKey& key);

}  // namespace dusknet
