#pragma once

#include "data/samples.h"
#include "spec/data_spec.h"

namespace dusknet {

/// A validation image that is all but the same as a training image, and so flatters the scores.
struct NearDuplicate {
    Index valid;
    Index train;
    double similarity;  // up to 1
};

/// Finds copies that were resized, compressed or brightened, but not those that were cropped or
/// mirrored. The most alike come first. There are none unless the inputs are images.
std::vector<NearDuplicate> find_near_duplicates(const Samples& train, const Samples& valid,
                                                const InputSpec& input);

}  // namespace dusknet
