#pragma once

// From a detector's outputs to its boxes.

#include <limits>
#include <span>
#include <vector>

#include "tasks/result.h"

namespace dusknet {

/// Bounds on the work for one image. The likeliest are kept.
struct DetectionLimits {
    static constexpr Index none = std::numeric_limits<Index>::max();

    Index candidates = none;        // before suppression; any that tie with one left out go too
    Index detections = none;        // after it
    Index figures_in_class = none;  // a class's other detections may lack their figures
};

/// Adds what one sample's output of a head holds above `threshold`, as
/// fractions of the network's input.
void decode_boxes(const BoxCoder& coder, const Shape& grid, const float* output, float threshold,
                  std::vector<Detection>& detections);

/// Non-maximum suppression: in falling order of probability, keeps each detection unless it
/// overlaps a kept one of its class by more than `limit`. It stops when it has kept `most`.
std::vector<Detection> suppress_overlaps(std::vector<Detection> detections, OverlapMeasure measure,
                                         float limit, Index most = DetectionLimits::none);

/// Decodes and suppresses: from one sample's output for each of a detector's objectives and their
/// companions to objects in an image of that size. Nothing if any output is not finite.
std::optional<std::vector<Detection>> find_objects(const Architecture& detector,
                                                   std::span<const float* const> outputs,
                                                   const Shape& image, float threshold,
                                                   float overlap,
                                                   const DetectionLimits& limits = {});

}  // namespace dusknet
