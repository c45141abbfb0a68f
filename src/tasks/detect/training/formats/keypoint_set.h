#pragma once

#include <string>

#include "data/formats/format.h"
#include "spec/skeleton.h"

namespace dusknet {

/// What a data set says of its objects' keypoints. Any list may be empty.
struct KeypointSet {
    Index count = 0;
    std::vector<std::string> names{};
    std::vector<Index> mirrored{};  // what each point becomes in a mirror
    Skeleton skeleton{};
};

struct BoxSet;

/// Counts the points, puts them in the model's order if both have the same names, and finds which
/// swap in a mirror. Throws if what the set says of them does not fit together.
void settle_keypoints(BoxSet& set, const DataRequest& request);

}  // namespace dusknet
