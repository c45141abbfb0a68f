#pragma once

// What the values in a set's masks stand for.

#include "data/formats/format.h"
#include "tasks/segment/training/formats/mask_file.h"

namespace dusknet {

struct MaskClasses {
    ClassNames names;  // the given ones, or else the data's, or none
    Index count;       // of the model's classes, once it is fitted
};

/// Looks at all of a set's masks together, and then replaces their values by the model's classes.
MaskClasses number_mask_classes(std::vector<MaskFile>& files, const MaskLegend& legend,
                                const DataRequest& request);

}  // namespace dusknet
