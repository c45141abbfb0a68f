#pragma once

// The augmentation of images whose targets move with their pixels.

#include "base/random.h"
#include "data/samples.h"
#include "image/transform.h"

namespace dusknet {

/// Each use of a sample's random numbers has a stream of its own.
enum class SceneDraw { across, down, growth, flip, colours, mosaic, mixup, slide, tiles, angle };

inline Random stream_for(Random random, SceneDraw use) {
    return random.stream(static_cast<Index>(use));
}

inline bool tosses_heads(Random random, SceneDraw use) {
    return stream_for(random, use).uniform(0) < 0.5F;
}

/// A sample that an input shows.
struct ScenePart {
    Index sample;
    Transform transform;  // from its image to the input
    PixelArea area;       // of the input
};

/// Writes an input as levels from 0 to 1: the sample moved and recoloured, or a mosaic of it and
/// three others. Returns its parts, whose targets are to be moved alike.
std::vector<ScenePart> paint_scene(const Samples& samples, Index sample, const DataSpec& spec,
                                   Random random, float* input, bool can_mirror = true);

}  // namespace dusknet
