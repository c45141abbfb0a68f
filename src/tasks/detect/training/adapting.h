#pragma once

#include "tasks/training/adapting.h"

namespace dusknet {

struct DetectorBounds {
    double least_side = 320;
    Index most_epochs = 40;
};

/// Keeps the classes that the data lacks, if it adds others. With adapt=1, also chooses the input's
/// size from the objects' sizes, and the run's length from the set's.
std::vector<Adaptation> adapt_detector(const AdaptingSetup& setup,
                                       const DetectorBounds& bounds = {});

}  // namespace dusknet
