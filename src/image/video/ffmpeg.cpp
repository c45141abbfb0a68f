#include "image/video/ffmpeg.h"

#include <system_error>

#include "base/fail.h"
#include "base/files.h"
#include "base/system/shared_library.h"
#include "base/text.h"

namespace dusknet {
namespace {

std::vector<std::string> ffmpeg_line(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {"ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info"});
    return arguments;
}

/// The first few errors, without the "[mov @ 0x55d0] [error] " with which they begin.
std::vector<std::string> errors_among(std::string_view messages) {
    constexpr int most_lines = 3;
    std::vector<std::string> lines;
    for (const std::string_view line : split(messages, '\n')) {
        for (const std::string_view level : {"[error] ", "[fatal] ", "[panic] "}) {
            const size_t start = line.find(level);
            if (start != std::string_view::npos && std::ssize(lines) < most_lines) {
                lines.emplace_back(line.substr(start + level.size()));
            }
        }
    }
    return lines;
}

}  // namespace

Ffmpeg::Ffmpeg(Role role, std::vector<std::string> arguments) try
    : Child(role == Role::decoder ? Pipe::from_it : Pipe::to_it,
            ffmpeg_line(std::move(arguments))) {
} catch (const std::system_error& error) {
    fail("video needs the ffmpeg program, which cannot be run: {}. {}", error.code().message(),
         how_to_install(Extra::ffmpeg));
}

Ffmpeg::Ending Ffmpeg::finish() {
    const auto [succeeded, signal] = wait();
    std::vector<std::string> errors = errors_among(messages());
    if (!signal.empty()) {
        errors.push_back("ffmpeg was ended by a signal: " + signal);
    }
    return {succeeded, join(errors, "; ")};
}

bool is_named_as_video(const std::string& path) {
    return has_extension(path, {".3gp", ".avi",   ".flv", ".h264", ".h265", ".hevc", ".m2ts",
                                ".m4v", ".mjpeg", ".mkv", ".mov",  ".mp4",  ".mpeg", ".mpg",
                                ".mts", ".ogv",   ".ts",  ".webm", ".wmv",  ".y4m"});
}

}  // namespace dusknet
