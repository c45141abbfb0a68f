#pragma once

#include <string>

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

/// Counts the points, puts them in order, and finds which swap in a mirror. Throws if what the set
/// at `path` says of them does not fit together.
void settle_keypoints(BoxSet& set, const std::string& path);

}  // namespace dusknet
