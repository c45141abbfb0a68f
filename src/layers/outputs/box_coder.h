#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "compute/ops/box_fields.h"
#include "compute/shape.h"
#include "spec/skeleton.h"

namespace dusknet {

/// How non-maximum suppression measures the overlap of two boxes: as their IoU, less
/// (the distance of their centres / the diagonal of their hull)^(2 * exponent) if there is an
/// exponent.
struct OverlapMeasure {
    std::optional<float> distance_exponent;
};

/// How to read boxes from the output of a detector's head.
struct BoxCoder {
    /// As fractions of the network's input.
    struct Anchor {
        float width;
        float height;
    };

    BoxFields fields;
    std::vector<Anchor> anchors;

    /// A box's side is its anchor's times 4 * field^2 if this is set, and otherwise times
    /// exp(field).
    bool squared_sizes = false;
    OverlapMeasure overlap{};

    /// If this is set there are no anchors, and the output has the decoded cells of an
    /// AnchorFreeHead, in pixels of an input of this shape.
    std::optional<Shape> decoded_in{};

    /// If this is set, the head has learned to report each object once. Nothing is then suppressed,
    /// and this many of the likeliest detections are kept.
    std::optional<Index> set_size{};

    /// Those that it reads the figures of its objects from, if they have any.
    std::vector<Index> figure_layers{};
    std::shared_ptr<const Skeleton> skeleton{};  // if those are keypoints
};

}  // namespace dusknet
