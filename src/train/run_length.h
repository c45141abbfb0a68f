#pragma once

// Darknet's cfgs have schedules of half a million steps, made for COCO or ImageNet.

#include "network/model.h"

namespace dusknet {

/// If the run's length is not the cfg's max_batches, scales burn_in and steps to it. That is so
/// when --set gives the epochs, and when such a cfg is being fitted to other data, for which this
/// picks a short run. Call it before fitting. Returns a sentence for each change.
std::vector<std::string> scale_schedule(Model& model, Index samples);

}  // namespace dusknet
