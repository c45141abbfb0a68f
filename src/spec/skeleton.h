#pragma once

#include <string>
#include <vector>

#include "base/index.h"

namespace dusknet {

/// What is known of an object's keypoints besides their places.
struct Skeleton {
    /// How loosely each point is labelled, as OKS takes it.
    std::vector<double> sigmas{};

    /// Each two of these points are joined in drawings.
    std::vector<Index> bones{};

    /// In lower case, or none.
    std::vector<std::string> names{};

    /// 17 points are taken for COCO's person. Others get the mean of its sigmas.
    static Skeleton usual(Index points);
};

}  // namespace dusknet
