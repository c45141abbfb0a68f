#include "image/video/video_reader.h"

#include <set>
#include <thread>
#include <utility>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"

namespace dusknet {
namespace {

bool is_camera(const std::string& source) {
    return !camera_arguments(source).empty();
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
    if (!is_url(source) && !source.starts_with(camera_prefix) && leads_nowhere(source)) {
        fail("cannot read {}: there is no such {}", source, is_plain_file ? "file" : "camera");
    }
    std::vector<std::string> arguments = FramePipe::output_arguments();
    const std::vector<std::string> input =
        is_camera(source)
            ? camera_arguments(source)
            : std::vector<std::string>{"-i", is_plain_file ? "file:" + source : source};
    arguments.insert(arguments.begin(), input.begin(), input.end());
    if (is_camera(source) || is_url(source)) {  // ffmpeg would look at it for five seconds first
        arguments.insert(arguments.begin(), {"-analyzeduration", "1000000"});
    }
    if (lower_case(source).starts_with("http") && is_url(source)) {
        arguments.insert(arguments.begin(), {"-rw_timeout", "30000000"});
    }
    return arguments;
}

bool is_series_of_jpegs(const Ffmpeg& ffmpeg) {
    return ffmpeg.messages().find("Input #0, mpjpeg") != std::string::npos;
}

/// A URL that may be of a file is live if it is in a format for streams, and has neither a duration
/// nor the name of a file.
bool has_no_end(const std::string& source, const Ffmpeg& ffmpeg) {
    if (!is_url(source)) {
        return false;
    }
    const std::string said = ffmpeg.messages();
    const auto is_format = [&](const char* format) {
        return said.find(fmt::format("Input #0, {},", format)) != std::string::npos;
    };
    const bool seems_endless =
        said.find("Duration: N/A") != std::string::npos &&
        std::ranges::any_of(std::array{"hls", "flv", "live_flv", "mpegts", "mjpeg", "h264", "hevc"},
                            is_format) &&
        !is_named_as_video(source.substr(0, source.find('?')));
    return is_format("mpjpeg") || seems_endless;
}

VideoFormat await_format(const std::string& source, Ffmpeg& ffmpeg, FramePipe& pipe) {
    std::optional<VideoFormat> format = pipe.read_format();
    if (!format) {
        const std::string reason = ffmpeg.finish().complaints;
        const bool lacks_video =
            reason.empty() || reason.find("matches no streams") != std::string::npos;
        throw Error(without_passwords(
            fmt::format("cannot read {}: {}", source, lacks_video ? "it has no video" : reason)));
    }
    format->has_sound = ffmpeg.messages().find(": Audio: ") != std::string::npos;
    return *format;
}

}  // namespace

bool is_video_source(const std::string& source) {
    return is_camera(source) || is_url(source) || (is_named_as_video(source) && !is_folder(source));
}

std::string name_of_video(const std::string& source) {
    if (source.starts_with(camera_prefix)) {
        return "camera";
    }
    const std::string name =
        stem_of(is_url(source) ? without_passwords(source.substr(0, source.find('?'))) : source);
    return name.empty() ? "stream" : name;
}

std::string without_passwords(const std::string& text) {
    std::string shown = text;
    for (size_t start = 0; (start = shown.find("://", start)) != std::string::npos;) {
        start += 3;
        const std::string host = shown.substr(start, shown.find_first_of("/ ", start) - start);
        if (const size_t end = host.rfind('@'); end != std::string::npos && host.find(':') < end) {
            shown.erase(start + host.find(':'), end - host.find(':'));
        }
    }
    for (size_t start = shown.find("://");
         (start = shown.find_first_of("?&", start)) != std::string::npos;) {
        const size_t equals = shown.find_first_of("=& ", ++start);
        const std::string key = lower_case(shown.substr(start, equals - start));
        const auto is_in_key = [&](const char* word) {
            return key.find(word) != std::string::npos;
        };
        if (equals != std::string::npos && shown[equals] == '=' &&
            std::ranges::any_of(std::array{"pas", "pw", "token", "key", "secret", "auth", "sig"},
                                is_in_key)) {
            shown.replace(equals + 1, shown.find_first_of("& ", equals) - equals - 1, "***");
        }
    }
    return shown;
}

VideoReader::VideoReader(std::string source, LevelRanges levels, double patience)
    : source_(std::move(source)),
      levels_(std::move(levels)),
      connection_(new Connection{{Ffmpeg::Role::decoder, decoder_arguments(source_)}}),
      format_(await_format(source_, connection_->ffmpeg, connection_->pipe)),
      is_live_(is_live_source(source_) || has_no_end(source_, connection_->ffmpeg)),
      has_times_(!is_live_ || !is_series_of_jpegs(connection_->ffmpeg)),
      patience_(is_live_ && is_url(source_) ? patience : 0),
      frames_(is_live_ ? 1 : 8) {
    reading_ = frames_.close_after([this] { read_frames(); });
}

VideoReader::~VideoReader() {
    frames_.close();
    const std::lock_guard lock(mutex_);
    connection_->ffmpeg.kill();
}

/// Numbers and times go on from one connection to the next.
void VideoReader::read_frames() {
    FrameColours colours(format_.coding, levels_);
    const Stopwatch clock;
    Index count = 0;
    double latest = 0;
    do {
        const double start = count == 0 ? 0 : std::max(clock.seconds(), latest);
        while (std::optional<Frame> frame = connection_->pipe.read_frame()) {
            is_reconnecting_ = false;
            frame->number = count++;
            frame->seconds = latest = has_times_ ? start + frame->seconds : clock.seconds();
            colours.convert(*frame);
            if (!(is_live_ ? frames_.put_latest(std::move(*frame))
                           : frames_.put(std::move(*frame)))) {
                return;
            }
        }
    } while (reconnect());
}

bool VideoReader::reconnect() {
    if (patience_ == 0) {
        return false;
    }
    is_reconnecting_ = true;
    std::vector<std::string> arguments = decoder_arguments(source_);
    arguments.insert(arguments.end() - 1,
                     {"-s", fmt::format("{}x{}", format_.shape.width, format_.shape.height)});
    for (const Stopwatch trying; trying.seconds() < patience_;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
        std::unique_lock lock(mutex_);
        if (frames_.is_closed()) {
            break;
        }
        connection_.reset(new Connection{{Ffmpeg::Role::decoder, arguments}});
        lock.unlock();
        if (connection_->pipe.read_format()) {
            return true;
        }
    }
    return false;
}

std::optional<Frame> VideoReader::next() {
    constexpr double longest_silence = 10;
    std::optional<Frame> frame = frames_.take(std::chrono::milliseconds(200));
    if (frame) {
        silence_ = {};
    } else if (patience_ > 0 && silence_.seconds() > longest_silence) {
        const std::lock_guard lock(mutex_);
        if (connection_->age.seconds() > longest_silence) {
            connection_->ffmpeg.kill();
        }
    }
    return frame;
}

void VideoReader::finish(const Warn& warn) {
    reading_.get();
    const auto [succeeded, complaints] = connection_->ffmpeg.finish();
    if (is_reconnecting_) {
        throw Error(without_passwords(fmt::format(
            "lost {}, which did not come back within {:g} s: {}", source_, patience_, complaints)));
    }
    if (!succeeded) {
        throw Error(
            without_passwords(fmt::format("cannot read all of {}: {}", source_, complaints)));
    }
    if (!complaints.empty()) {
        warn(without_passwords(
            fmt::format("{} seems damaged, so frames may be missing: {}", source_, complaints)));
    }
}

}  // namespace dusknet
