#pragma once

// From a detector's outputs to its boxes.

#include <vector>

#include "compute/shape.h"
#include "data/box.h"
#include "layers/outputs/box_coder.h"

namespace dusknet {

/// A box that several classes claim is one of these for each.
struct Detection {
    Index number;  // of the class
    float probability;
    Box box;
};

/// Adds what one sample's output of a head holds above `threshold`, as fractions of the network's
/// input.
void decode_boxes(const BoxCoder& head, const Shape& grid, const float* output, float threshold,
                  std::vector<Detection>& detections);

/// Takes a box from the network's input to the image that was centred there at the size `resized`.
Box map_to_image(const Box& box, const Shape& input, const Shape& resized);

/// Non-maximum suppression: in falling order of probability, keeps each detection unless it
/// overlaps a kept one of its class by more than `limit`.
std::vector<Detection> suppress_overlaps(std::vector<Detection> detections, OverlapMeasure measure,
                                         float limit);

}  // namespace dusknet
