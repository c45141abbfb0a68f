#pragma once

#include <optional>

#include "image/video/ffmpeg.h"
#include "image/video/frame_colours.h"

namespace dusknet {

/// What all frames of a video share.
struct VideoFormat {
    Shape shape{3, 0, 0};
    double rate = 30;        // frames in a second, though single ones may come sooner or later
    double pixel_width = 1;  // as shown, for a height of 1
    ColourCoding coding{};   // of the source; frames are mapped to ordinary colours
    bool has_sound = false;
};

/// Takes raw frames from a decoding ffmpeg. They come in Matroska, which keeps each one's time.
/// That is a series of elements, each an id, a size, and that many bytes, which may be more
/// elements.
class FramePipe {
public:
    /// The arguments that make ffmpeg send them.
    static std::vector<std::string> output_arguments();

    explicit FramePipe(const Ffmpeg& ffmpeg) : ffmpeg_(ffmpeg) {}

    /// Reads all that comes before the first frame. Nothing if the pipe ends before that.
    std::optional<VideoFormat> read_format();

    /// The frame's pixels are still to go through FrameColours. Nothing once the pipe has ended.
    std::optional<Frame> read_frame();

private:
    enum class Id : Index;

    struct Element {
        Id id;
        Index size;
    };

    std::optional<Element> next_element();
    Index read_marked_number(bool keeps_mark);
    Index read_number(Index size);

    const Ffmpeg& ffmpeg_;
    bool has_ended_ = false;
    Shape shape_;
    Index frames_ = 0;
    Index cluster_time_ = 0;  // in milliseconds, as is the next
    Index first_time_ = 0;
};

}  // namespace dusknet
