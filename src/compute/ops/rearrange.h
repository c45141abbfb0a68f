#pragma once

// Ops that move values: upsampling, reorg, channel shuffle and cropping.

#include <vector>

#include "compute/buffer.h"
#include "compute/shape.h"

namespace dusknet {

/// The shapes in nearest-neighbour upsampling. Each pixel of the small image corresponds to a block
/// of stride x stride pixels in the large one.
struct Blocks {
    Shape small;
    Index stride;
    float scale;

    constexpr Shape large() const {
        return {small.channels, small.height * stride, small.width * stride};
    }
};

/// Fills each block with its pixel times the scale. Its backward pass is sum_blocks.
void repeat_pixels(const Blocks& blocks, Index batch, Span small, const GradientTarget& large);

/// Writes the sum of each block times the scale. Its backward pass is repeat_pixels.
void sum_blocks(const Blocks& blocks, Index batch, Span large, const GradientTarget& small);

/// The shapes of a reorg, which Darknet defines on [channel][y][x] order. The input's values, in
/// that order, are reinterpreted as an image of the shape `view`. Each of the stride x stride
/// positions within a block of that image becomes its own set of channels. The result, again in
/// that order, is reinterpreted as the shape `output`.
struct SpaceToDepth {
    Shape input;
    Shape view;
    Shape output;
    Index stride;
};

/// For each value in a sample's output, the offset of its source in the input.
using ReorgSources = std::vector<std::int32_t>;

/// Lists them if the passes will need them, which only those on a CPU may.
ReorgSources list_sources(const SpaceToDepth& shapes, Device& device, bool goes_back);

void space_to_depth(const SpaceToDepth& shapes, const ReorgSources& sources, Index batch, Span x,
                    Span y);
void space_to_depth_backward(const SpaceToDepth& shapes, const ReorgSources& sources, Index batch,
                             Span dy, const GradientTarget& dx);

/// Sees each pixel's channels as a matrix with a row for each group, and transposes it. Its
/// backward pass is a shuffle with channels / groups groups.
void shuffle_channels(Index pixels, Index channels, Index groups, Span x, const GradientTarget& y);

/// y = scale * (a crop of x) + shift. Inference crops the middle. Training crops at a random place,
/// and mirrors at random if `mirrors` is set. Both choices are a function of the step's random key,
/// the layer and the sample's place in the batch, so the backward pass can repeat them.
struct Cropping {
    Shape input;
    Shape output;
    float scale;
    float shift;
    bool mirrors;
    Index layer = 0;
    Index first_sample = 0;
};

/// `step_state` is absent in inference.
void crop(const Cropping& cropping, Span step_state, Index batch, Span x, Span y);
void crop_backward(const Cropping& cropping, Span step_state, Index batch, Span dy,
                   const GradientTarget& dx);

}  // namespace dusknet
