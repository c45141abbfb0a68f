#include "image/video/video_reader.h"

#include <filesystem>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"

namespace dusknet {
namespace {

bool is_camera(const std::string& source) {
    return source.starts_with("/dev/video") || source.starts_with("/dev/v4l/");
}

bool is_url(const std::string& source) {
    return source.find("://") != std::string::npos && !is_file(source);
}

bool is_live_source(const std::string& source) {
    const std::string scheme = lower_case(source.substr(0, source.find(':')));
    const std::set<std::string> live{"rtmp", "rtmps", "rtp", "rtsp", "rtsps", "srt", "udp"};
    return is_camera(source) || (is_url(source) && live.contains(scheme));
}

std::vector<std::string> decoder_arguments(const std::string& source) {
    // "file:" keeps a colon in a file's name from being taken for the end of a protocol's.
    const bool is_plain_file = !is_camera(source) && !is_url(source);
    if (!is_url(source) && !std::filesystem::exists(source)) {
        fail("cannot read {}: there is no such {}", source, is_plain_file ? "file" : "camera");
    }
    std::vector<std::string> arguments = FramePipe::output_arguments();
    arguments.insert(arguments.begin(), {"-i", is_plain_file ? "file:" + source : source});
    if (is_camera(source)) {
        arguments.insert(arguments.begin(), {"-f", "v4l2"});
    }
    if (is_live_source(source)) {  // ffmpeg would look at it for five seconds first
        arguments.insert(arguments.begin(), {"-analyzeduration", "1000000"});
    }
    return arguments;
}

}  // namespace

bool is_video_source(const std::string& source) {
    return is_camera(source) || is_url(source) || (is_named_as_video(source) && !is_folder(source));
}

std::string name_of_video(const std::string& source) {
    const std::string name = stem_of(is_url(source) ? source.substr(0, source.find('?')) : source);
    return name.empty() ? "stream" : name;
}

VideoReader::VideoReader(std::string source, LevelRanges levels)
    : source_(std::move(source)),
      levels_(std::move(levels)),
      is_live_(is_live_source(source_)),
      ffmpeg_(Ffmpeg::Role::decoder, decoder_arguments(source_)),
      frames_(is_live_ ? 1 : 8) {
    if (const std::optional<VideoFormat> format = pipe_.read_format()) {
        format_ = *format;
    } else {
        const std::string reason = ffmpeg_.finish().complaints;
        const bool lacks_video =
            reason.empty() || reason.find("matches no streams") != std::string::npos;
        fail("cannot read {}: {}", source_, lacks_video ? "it has no video" : reason);
    }
    reading_ = frames_.close_after([this] { read_frames(); });
}

VideoReader::~VideoReader() {
    ffmpeg_.kill();
    frames_.close();
}

void VideoReader::read_frames() {
    FrameColours colours(format_.coding, levels_);
    while (std::optional<Frame> frame = pipe_.read_frame()) {
        colours.convert(*frame);
        if (!(is_live_ ? frames_.put_latest(std::move(*frame)) : frames_.put(std::move(*frame)))) {
            return;
        }
    }
}

std::optional<Frame> VideoReader::next() {
    return frames_.take(std::chrono::milliseconds(200));
}

void VideoReader::finish(const Warn& warn) {
    reading_.get();
    const auto [succeeded, complaints] = ffmpeg_.finish();
    if (!succeeded) {
        fail("cannot read all of {}: {}", source_, complaints);
    }
    if (!complaints.empty()) {
        warn(fmt::format("{} seems damaged, so frames may be missing: {}", source_, complaints));
    }
}

}  // namespace dusknet
