#pragma once

#include "base/channel.h"
#include "base/output_files.h"
#include "image/video/frame_pipe.h"

namespace dusknet {

/// Encodes a video, in the format that its name asks for, while its caller goes on.
class VideoWriter {
public:
    /// If the file `sound` has any, the video gets it.
    VideoWriter(std::string path, const VideoFormat& format, std::string sound = "");

    /// Without finish(), the frames so far are kept, unless they would replace an earlier video.
    ~VideoWriter();

    /// Is called on the writer's thread.
    using Painter = std::function<void(Frame&)>;

    /// The video's rate is constant. To keep its pace, a frame may be repeated or left out.
    void add(Frame frame, Painter paint);

    /// Throws if the file could not be written. Returns why it lacks its sound, if it does.
    std::string finish();

private:
    void write_frames();
    std::string commit_with_sound();

    std::string path_;
    std::string sound_;
    double sound_start_ = 0;
    double rate_;
    StagedFile file_;
    Ffmpeg ffmpeg_;
    Channel<std::pair<Frame, Painter>> frames_{8};
    Index written_ = 0;  // frames
    std::future<void> writing_;
};

}  // namespace dusknet
