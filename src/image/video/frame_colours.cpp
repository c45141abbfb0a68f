#include "image/video/frame_colours.h"

#include <utility>

#include "image/levels.h"
#include "image/resize.h"

namespace dusknet {
namespace {

constexpr double video_gamma = 2.4;  // of BT.1886

/// The low byte comes first.
template <int level_bytes>
unsigned raw_level(const std::uint8_t* levels, Index i) {
    return level_bytes == 1 ? levels[i] : levels[2 * i] + 256 * levels[2 * i + 1];
}

/// The high byte alone.
template <int level_bytes>
std::uint8_t raw_level_as_byte(const std::uint8_t* levels, Index i) {
    return levels[level_bytes * i + level_bytes - 1];
}

}  // namespace

bool FrameColours::is_frame_size(Index bytes, const Shape& shape) {
    const Index pixels = shape.pixels();
    return bytes == pixels || bytes == 2 * pixels || bytes == 3 * pixels || bytes == 6 * pixels;
}

void FrameColours::convert(Frame& frame) {
    const Index pixel_bytes = std::ssize(frame.pixels) / frame.shape.pixels();
    if (pixel_bytes == 3 && !coding_.needs_mapping()) {
        return;
    }
    const std::vector<std::uint8_t> raw =
        std::exchange(frame.pixels, std::vector<std::uint8_t>(frame.shape.size()));
    if (pixel_bytes < 3) {
        pixel_bytes == 1 ? convert_grey<1>(raw.data(), frame) : convert_grey<2>(raw.data(), frame);
    } else {
        pixel_bytes == 3 ? convert_colours<1>(raw.data(), frame)
                         : convert_colours<2>(raw.data(), frame);
    }
}

template <int level_bytes>
void FrameColours::convert_colours(const std::uint8_t* from, Frame& frame) {
    std::uint8_t* to = frame.pixels.data();
    const Index count = frame.shape.size();
    if (!coding_.needs_mapping()) {
        for (Index i = 0; i < count; ++i) {
            to[i] = raw_level_as_byte<level_bytes>(from, i);
        }
        return;
    }
    if (!tones_) {
        tones_.emplace(coding_, 8 * level_bytes, video_gamma);
    }
    constexpr auto level = raw_level<level_bytes>;
    for (Index i = 0; i < count; i += 3) {
        tones_->map({level(from, i), level(from, i + 1), level(from, i + 2)}, to + i);
    }
}

template <int level_bytes>
void FrameColours::convert_grey(const std::uint8_t* from, Frame& frame) const {
    const bool is_deep = level_bytes == 2 && !levels_.empty();
    frame.deep_grey.resize(is_deep ? frame.shape.pixels() : 0);
    for (Index i = 0; i < frame.shape.pixels(); ++i) {
        std::uint8_t grey = raw_level_as_byte<level_bytes>(from, i);
        if (is_deep) {
            frame.deep_grey[i] =
                scale_level(static_cast<float>(raw_level<level_bytes>(from, i)), levels_.front());
            grey = to_byte(frame.deep_grey[i]);
        }
        std::fill_n(&frame.pixels[3 * i], 3, grey);
    }
}

}  // namespace dusknet
