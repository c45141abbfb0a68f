#include "image/levels.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "base/lists.h"
#include "base/text.h"
#include "image/decoded.h"
#include "image/resize.h"

namespace dusknet {
namespace {

/// Whether it is neither NaN nor one of the huge floats that stand for no data.
bool is_measurement(float level) {
    return std::abs(level) < 1e30F;
}

/// Whether it may stand for no data or for a saturated sensor, either of which can fill whole
/// areas.
bool may_be_filler(float level) {
    return !is_measurement(level) || level == 0 || level == -9999 || level == -32'768 ||
           level == 4095 || level == 16'383 || level == 32'767 || level == 65'535;
}

void widen(LevelRange& range, const LevelRange& other) {
    range = {std::min(range.low, other.low), std::max(range.high, other.high)};
}

LevelRange choose_range(std::span<const LevelSpread> spreads) {
    LevelSpread whole;
    for (const LevelSpread& spread : spreads) {
        widen(whole.all, spread.all);
        widen(whole.solid, spread.solid);
    }
    if (whole.all.low >= whole.all.high) {  // a single level, or none
        const float level = is_measurement(whole.all.low) ? whole.all.low : 0;
        return level > 0 ? LevelRange{0, level} : LevelRange{level, 1};
    }
    if (whole.solid.low >= whole.solid.high) {
        return whole.all;
    }
    const float span = whole.solid.high - whole.solid.low;
    LevelRange range = whole.solid;
    for (const LevelSpread& spread : spreads) {
        for (const float end : {spread.all.low, spread.all.high}) {
            if (end >= whole.solid.low - span && end <= whole.solid.high + span) {
                widen(range, {end, end});
            }
        }
    }
    return range;
}

}  // namespace

void scale_levels(Image& image, const LevelRanges& ranges) {
    const Shape& shape = image.view.shape;
    auto* level = reinterpret_cast<float*>(image.pixels.get());
    for (Index i = 0; image.view.is_deep && i < shape.pixels(); ++i) {
        for (Index c = 0; c < shape.channels; ++c, ++level) {
            *level = scale_level(*level, ranges[ranges.size() > 1 ? c : 0]);
        }
    }
}

LevelSpreads measure_levels(const ImageView& image) {
    const auto [channels, height, width] = image.shape;
    LevelSpreads spreads(channels);
    for (Index y = 0; y < height; ++y) {
        for (Index x = 0; x < width; ++x) {
            for (Index c = 0; c < channels; ++c) {
                const auto at = [&](Index up, Index left) {
                    return level_at<float>(image.place_of(y - up, x - left, c));
                };
                if (const float level = at(0, 0); is_measurement(level)) {
                    widen(spreads[c].all, {level, level});
                }
                if (y == 0 || x == 0) {
                    continue;
                }
                const std::array patch{at(0, 0), at(0, 1), at(1, 0), at(1, 1)};
                const auto [least, most] = std::ranges::minmax(patch);
                LevelRange& solid = spreads[c].solid;
                if ((most < solid.low || least > solid.high) &&
                    std::ranges::none_of(patch, may_be_filler)) {
                    widen(solid, {most, least});
                }
            }
        }
    }
    return spreads;
}

LevelRanges choose_levels(std::span<const LevelSpreads> images) {
    const size_t channels = images.front().size();
    std::vector<LevelSpreads> groups(channels == 3 ? 1 : channels);
    for (const LevelSpreads& image : images) {
        for (size_t c = 0; c < channels; ++c) {
            groups[c % groups.size()].push_back(image[c]);
        }
    }
    LevelRanges ranges(groups.size());
    std::ranges::transform(groups, ranges.begin(), choose_range);
    return ranges;
}

bool blanks_out(const LevelRanges& ranges, const LevelRanges& levels) {
    for (size_t c = 0; c < std::max(ranges.size(), levels.size()); ++c) {
        const LevelRange& range = ranges[c % ranges.size()];
        const auto [low, high] = levels[c % levels.size()];
        if (scale_level(low, range) == scale_level(high, range)) {
            return true;
        }
    }
    return false;
}

std::string text_of(const LevelRanges& ranges) {
    return join(
        transformed(ranges, [](auto one) { return fmt::format("{},{}", one.low, one.high); }), ",");
}

Image to_picture(Image image) {
    const ImageView& view = image.view;
    if (!view.is_deep) {
        return image;
    }
    const LevelRanges ranges = choose_levels(std::array{measure_levels(view)});
    Decoded picture = blank_image(view.shape);
    std::uint8_t* to = picture.row(0);
    for (Index y = 0; y < view.shape.height; ++y) {
        for (Index x = 0; x < view.shape.width; ++x) {
            for (Index c = 0; c < view.shape.channels; ++c) {
                *to++ =
                    to_byte(scale_level(level_at<float>(view.place_of(y, x, c)), ranges.front()));
            }
        }
    }
    return turn_upright(std::move(picture));
}

}  // namespace dusknet
