#pragma once

// The settings by which an image becomes a network's input. resize.h carries them out.

#include <vector>

#include "base/index.h"

namespace dusknet {

/// How an image of another size is fitted to the network's input.
enum class Resize { crop, stretch, letterbox };

enum class ResizeFilter {
    darknet,      // bilinear between two pixels, with the corner pixels aligned
    antialiased,  // Pillow's BILINEAR: a triangle that widens to take in every pixel
    bicubic,      // Pillow's BICUBIC, with its rounding to whole levels
};

/// The centre crop on which many published classifiers are evaluated.
struct CentreCrop {
    double fraction = 1;  // of each side of the resized image that the target keeps

    /// If an odd number of pixels is cut off, torchvision rounds the half of it that goes before
    /// the target to an even number. Others round it down.
    bool rounds_to_even = false;
};

/// The size and the place that an image takes in a target.
struct Framing {
    Resize rule;
    CentreCrop crop;

    Framing(Resize rule, CentreCrop crop = {}) : rule(rule), crop(crop) {}

    /// The target's pixels that come before the image along one side; negative if it is cropped.
    Index margin(Index resized, Index target) const;
};

/// The levels of a deep image that become 0 and 1.
struct LevelRange {
    float low;
    float high;

    bool operator==(const LevelRange&) const = default;
};

/// One for all channels, or one for each.
using LevelRanges = std::vector<LevelRange>;

}  // namespace dusknet
