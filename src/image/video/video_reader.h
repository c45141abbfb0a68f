#pragma once

#include "base/channel.h"
#include "base/warn.h"
#include "image/video/frame_pipe.h"

namespace dusknet {

/// Whether it names a video file, a camera such as /dev/video0, or a stream's URL.
bool is_video_source(const std::string& source);

/// What files that are made from it are named after: "clip" for videos/clip.mp4.
std::string name_of_video(const std::string& source);

/// Decodes a video a few frames ahead of its caller.
class VideoReader {
public:
    /// Waits until the source is open. Throws, with ffmpeg's reason, if it has no video.
    /// `levels` are the network's, for 16-bit grey.
    explicit VideoReader(std::string source, LevelRanges levels = {});
    ~VideoReader();

    const VideoFormat& format() const {
        return format_;
    }

    /// A live source does not wait, so the frames that the caller has no time for are dropped.
    bool is_live() const {
        return is_live_;
    }

    /// Nothing at the end, and also if no frame comes for a moment.
    std::optional<Frame> next();

    bool has_ended() const {
        return frames_.is_drained();
    }

    /// After the end: throws if ffmpeg failed, and warns if it found the video damaged.
    void finish(const Warn& warn);

private:
    void read_frames();

    std::string source_;
    LevelRanges levels_;
    bool is_live_;
    Ffmpeg ffmpeg_;
    FramePipe pipe_{ffmpeg_};
    VideoFormat format_;
    Channel<Frame> frames_;
    std::future<void> reading_;
};

}  // namespace dusknet
