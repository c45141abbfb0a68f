#pragma once

// Choosing a detector's anchors to suit the boxes of a data set.

#include "data/samples.h"

namespace dusknet {

/// The size of a box or an anchor, in any unit.
struct BoxSize {
    double width;
    double height;

    bool operator==(const BoxSize&) const = default;
};

/// The boxes that training learns from, in pixels of the input that their images are fitted to.
std::vector<BoxSize> box_sizes(const Samples& samples, const InputSpec& input);

/// By k-means, with 1 - IoU for the distance. The smallest comes first. There must be at least
/// `count` boxes.
std::vector<BoxSize> cluster_anchors(const std::vector<BoxSize>& boxes, Index count,
                                     std::uint64_t seed);

/// The mean IoU of each box with the anchor that suits it best, when the two share a centre.
double mean_best_iou(const std::vector<BoxSize>& boxes, const std::vector<BoxSize>& anchors);

}  // namespace dusknet
