#pragma once

// Deep images, which have more than 8 bits. Their levels seldom fill the scale: a thermal camera's
// may all lie between 7,500 and 7,700. So a range, taken from the training images, maps them.

#include <limits>
#include <span>

#include "image/image.h"

namespace dusknet {

/// Maps a level so that the range runs from 0 to 1. Beyond it, levels go on in proportion as far as
/// -1 and 2, so that a dead or hot pixel cannot swamp the others. NaN becomes -1.
constexpr float scale_level(float level, const LevelRange& range) {
    const float scaled = (level - range.low) / (range.high - range.low);
    return scaled > -1 ? std::min(scaled, 2.0F) : -1;
}

/// Scales each level of a deep image, and leaves any other image alone.
void scale_levels(Image& image, const LevelRanges& ranges);

/// Where the levels of one channel lie. A range with nothing in it has its low above its high.
struct LevelSpread {
    static constexpr float far = std::numeric_limits<float>::infinity();

    LevelRange all{far, -far};
    LevelRange solid{far, -far};  // what patches of 2x2 pixels reach, which a stray one cannot move
};

/// One for each channel.
using LevelSpreads = std::vector<LevelSpread>;

/// The image must be a deep one that has not been scaled.
LevelSpreads measure_levels(const ImageView& image);

/// The ranges that take in all levels of one or more images, except strays that lie far outside.
/// Three channels share one range, which keeps their colours.
LevelRanges choose_levels(std::span<const LevelSpreads> images);

/// Whether scaling by `ranges` would turn all levels of some channel into -1, or all into 2.
bool blanks_out(const LevelRanges& ranges, const LevelRanges& levels);

/// As the cfg's key takes them: "7500,7700".
std::string text_of(const LevelRanges& ranges);

/// A deep image of one or three channels as bytes, stretched over its own range. Any other is
/// returned as it is.
Image to_picture(Image image);

}  // namespace dusknet
