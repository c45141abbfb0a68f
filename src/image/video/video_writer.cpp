#include "image/video/video_writer.h"

#include <cmath>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_guard.h"

namespace dusknet {
namespace {

/// Most players take only 4:2:0 colour, which needs even sides.
std::vector<std::string> encoder_arguments(const std::string& path, const VideoFormat& format) {
    // clang-format off
    return {"-xerror",  // or it reports success although the disk was full
            "-f", "rawvideo", "-pix_fmt", "rgb24",
            "-video_size", fmt::format("{}x{}", format.shape.width, format.shape.height),
            "-framerate", fmt::format("{:.5f}", format.rate),
            "-i", "pipe:0",
            "-vf", fmt::format("pad=ceil(iw/2)*2:ceil(ih/2)*2,setsar={}", format.pixel_width),
            "-pix_fmt", "yuv420p", "-colorspace", "smpte170m",
            "-preset", "superfast", "-q:v", "4",
            "-metadata", fmt::format("comment={}", drawing_mark),
            "-metadata", fmt::format("service_name={}", drawing_mark),  // MPEG-TS has no comment
            "-y", "file:" + path};
    // clang-format on
}

}  // namespace

VideoWriter::VideoWriter(std::string path, const VideoFormat& format, std::string sound)
    : path_(std::move(path)),
      sound_(std::move(sound)),
      rate_(format.rate),
      file_(path_, extension_of(path_)),
      ffmpeg_(Ffmpeg::Role::encoder, encoder_arguments(file_.temporary(), format)) {
    writing_ = frames_.close_after([this] { write_frames(); });
}

VideoWriter::~VideoWriter() {
    frames_.close();
    try {
        if (writing_.valid() && !is_file(path_)) {
            finish();
        }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): another error is on its way
    }
    if (writing_.valid()) {
        writing_.wait();
    }
}

void VideoWriter::add(Frame frame, Painter paint) {
    if (!frames_.put({std::move(frame), std::move(paint)})) {
        finish();
        fail("cannot write {}: ffmpeg has stopped taking frames", path_);
    }
}

std::string VideoWriter::finish() {
    frames_.close();
    writing_.get();
    if (const auto [succeeded, complaints] = ffmpeg_.finish(); !succeeded) {
        fail("cannot write {}: {}", path_, complaints);
    }
    if (written_ > 0 && !sound_.empty() && is_file(file_.temporary())) {
        return commit_with_sound();
    }
    if (written_ > 0) {
        file_.commit();
    }
    return {};
}

/// This is a pass of its own, so that damaged sound cannot cost the pictures.
std::string VideoWriter::commit_with_sound() {
    StagedFile both(path_, ".sound" + extension_of(path_));
    // clang-format off
    Ffmpeg muxer(Ffmpeg::Role::encoder,
                 {"-xerror", "-i", "file:" + file_.temporary(),
                  "-ss", fmt::format("{:.3f}", sound_start_), "-i", "file:" + sound_,
                  "-map", "0:v", "-map", "1:a:0", "-c:v", "copy",
                  "-metadata", fmt::format("service_name={}", drawing_mark),
                  "-t", fmt::format("{:.3f}", static_cast<double>(written_) / rate_),
                  "-y", "file:" + both.temporary()});
    // clang-format on
    const auto [succeeded, complaints] = muxer.finish();
    (succeeded ? both : file_).commit();
    return succeeded ? "" : complaints;
}

void VideoWriter::write_frames() {
    std::optional<Frame> shown;
    while (!frames_.is_drained()) {
        auto next = frames_.take(std::chrono::seconds(1));
        if (!next) {
            continue;
        }
        auto& [frame, paint] = *next;
        sound_start_ = frame.start;
        paint(frame);
        for (const Index place = std::lround(frame.seconds * rate_); written_ <= place;
             ++written_) {
            if (!ffmpeg_.write(shown && written_ < place ? shown->pixels : frame.pixels)) {
                return;
            }
        }
        shown = std::move(frame);
    }
}

}  // namespace dusknet
