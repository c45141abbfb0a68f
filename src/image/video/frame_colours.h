#pragma once

#include "image/hdr.h"
#include "image/image.h"

namespace dusknet {

/// A picture of a video, upright and in RGB.
struct Frame {
    Index number;    // from 0
    double seconds;  // since the first
    Shape shape;
    std::vector<std::uint8_t> pixels;
    std::vector<float> deep_grey{};  // scaled, if the video and the network both have deep levels
    double start = 0;                // of the first frame, after the start of the sound

    ImageView view() const {
        return ImageView::interleaved(shape, pixels.data());
    }

    /// What a network is given.
    ImageView input() const {
        return deep_grey.empty()
                   ? view()
                   : ImageView::deep({1, shape.height, shape.width}, deep_grey.data());
    }
};

/// Brings frames from the form in which ffmpeg sends them to ordinary RGB bytes.
class FrameColours {
public:
    /// ffmpeg picks the one of these that loses least. Each has another number of bytes in a pixel.
    static constexpr const char* filter = "format=rgb24|rgb48le|gray|gray16le";

    /// Whether a frame of that shape can have so many bytes.
    static bool is_frame_size(Index bytes, const Shape& shape);

    /// `levels` are the network's.
    FrameColours(const ColourCoding& coding, LevelRanges levels)
        : coding_(coding), levels_(std::move(levels)) {}

    /// Takes a frame whose pixels are as ffmpeg sent them.
    void convert(Frame& frame);

private:
    template <int level_bytes>
    void convert_colours(const std::uint8_t* from, Frame& frame);

    template <int level_bytes>
    void convert_grey(const std::uint8_t* from, Frame& frame) const;

    ColourCoding coding_;
    LevelRanges levels_;
    std::optional<ToneMap> tones_;  // made for the first frame that needs it
};

}  // namespace dusknet
