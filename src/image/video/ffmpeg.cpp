#include "image/video/ffmpeg.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// Repeats a read or a write, which may pass fewer bytes than it is given.
template <class Byte, class Call>
bool pass_all(int pipe, std::span<Byte> bytes, Call call) {
    while (!bytes.empty()) {
        const ssize_t passed = call(pipe, bytes.data(), bytes.size());
        if (passed == 0 || (passed < 0 && errno != EINTR)) {
            return false;
        }
        bytes = bytes.subspan(std::max<ssize_t>(passed, 0));
    }
    return true;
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

Ffmpeg::Ffmpeg(Role role, std::vector<std::string> arguments) {
    const bool decodes = role == Role::decoder;
    std::array<int, 2> ends{};
    messages_.reset(fdopen(memfd_create("ffmpeg's messages", MFD_CLOEXEC), "r"));
    if (!messages_ || pipe2(ends.data(), O_CLOEXEC) != 0) {
        fail("cannot run ffmpeg: {}", std::strerror(errno));
    }
    CFile its_end(fdopen(ends[0], "r"), std::fclose);
    pipe_.reset(fdopen(ends[1], "w"));
    if (!its_end || !pipe_) {
        throw std::bad_alloc();
    }
    if (decodes) {
        pipe_.swap(its_end);
    }
    fcntl(fileno(pipe_.get()), F_SETPIPE_SZ,
          1 << 20);  // fewer turns for each frame, if that is allowed

    arguments.insert(arguments.begin(),
                     {"ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info"});
    std::vector<char*> words(arguments.size() + 1);  // the last stays null
    for (size_t i = 0; i < arguments.size(); ++i) {
        words[i] = arguments[i].data();
    }

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, fileno(its_end.get()),
                                     decodes ? STDOUT_FILENO : STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, fileno(messages_.get()), STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    // In a group of its own, an encoder is spared Ctrl-C, and finishes its file when the pipe
    // closes.
    posix_spawnattr_setflags(&attributes, decodes ? 0 : POSIX_SPAWN_SETPGROUP);
    const int error = posix_spawnp(&process_, words[0], &files, &attributes, words.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) {
        fail(
            "video needs the ffmpeg program, which cannot be run: {}. Install it with sudo apt "
            "install ffmpeg, or with conda install -c conda-forge ffmpeg",
            std::strerror(error));
    }
}

Ffmpeg::~Ffmpeg() {
    if (process_ != 0) {
        kill();
        waitpid(process_, nullptr, 0);
    }
}

bool Ffmpeg::read(std::span<std::uint8_t> bytes) const {
    return pass_all(fileno(pipe_.get()), bytes, ::read);
}

bool Ffmpeg::write(std::span<const std::uint8_t> bytes) const {
    return pass_all(fileno(pipe_.get()), bytes, ::write);
}

void Ffmpeg::kill() const {
    if (process_ != 0) {
        ::kill(process_, SIGKILL);
    }
}

std::string Ffmpeg::messages() const {
    std::string text(1 << 20, '\0');
    text.resize(std::max<ssize_t>(pread(fileno(messages_.get()), text.data(), text.size(), 0), 0));
    return text;
}

Ffmpeg::Ending Ffmpeg::finish() {
    pipe_.reset();
    int status = 0;
    while (process_ != 0 && waitpid(process_, &status, 0) < 0 && errno == EINTR) {
    }
    process_ = 0;
    std::vector<std::string> errors = errors_among(messages());
    if (WIFSIGNALED(status)) {
        errors.push_back(
            fmt::format("ffmpeg was ended by a signal: {}", strsignal(WTERMSIG(status))));
    }
    return {status == 0, join(errors, "; ")};
}

bool is_named_as_video(const std::string& path) {
    return has_extension(path, {".3gp", ".avi",   ".flv", ".h264", ".h265", ".hevc", ".m2ts",
                                ".m4v", ".mjpeg", ".mkv", ".mov",  ".mp4",  ".mpeg", ".mpg",
                                ".mts", ".ogv",   ".ts",  ".webm", ".wmv",  ".y4m"});
}

}  // namespace dusknet
