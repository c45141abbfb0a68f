#pragma once

#include <atomic>

#include "base/channel.h"
#include "base/stopwatch.h"
#include "base/warn.h"
#include "image/video/frame_pipe.h"

namespace dusknet {

/// Whether it names a video file, a camera such as /dev/video0, or a stream's URL.
bool is_video_source(const std::string& source);

/// What files that are made from it are named after: "clip" for videos/clip.mp4.
std::string name_of_video(const std::string& source);

/// The text without the password of any URL in it, whether before its host or in its query.
std::string without_passwords(const std::string& text);

/// Decodes a video a few frames ahead of its caller.
class VideoReader {
public:
    /// Waits until the source is open. Throws, with ffmpeg's reason, if it has no video.
    /// `levels` are the network's, for 16-bit grey. A live stream that ends or falls silent is
    /// opened again, with tries for up to `patience` seconds.
    explicit VideoReader(std::string source, LevelRanges levels = {}, double patience = 0);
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

    /// Whether the stream has been lost, and is not yet back.
    bool is_reconnecting() const {
        return is_reconnecting_;
    }

    bool has_ended() const {
        return frames_.is_drained();
    }

    /// After the end: throws if ffmpeg failed or a stream stayed away, and warns if it found the
    /// video damaged.
    void finish(const Warn& warn);

private:
    struct Connection {
        Ffmpeg ffmpeg;
        FramePipe pipe{ffmpeg};
        Stopwatch age{};
    };

    void read_frames();
    bool reconnect();

    std::string source_;
    LevelRanges levels_;
    std::mutex mutex_;  // for replacing the connection, or killing it from the caller's thread
    std::unique_ptr<Connection> connection_;
    VideoFormat format_;
    bool is_live_;
    bool has_times_;  // a series of JPEGs has none, so their arrival is timed
    double patience_;
    std::atomic<bool> is_reconnecting_ = false;
    Stopwatch silence_;
    Channel<Frame> frames_;
    std::future<void> reading_;
};

}  // namespace dusknet
