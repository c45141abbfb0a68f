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

/// The first few lines, without the "[mov @ 0x55d0] " with which ffmpeg begins some.
std::string summarize_messages(std::string_view messages) {
    constexpr int most_lines = 3;
    std::vector<std::string> lines;
    for (std::string_view line : split(messages, '\n')) {
        const size_t end = line.starts_with('[') ? line.find("] ") : std::string_view::npos;
        line.remove_prefix(end == std::string_view::npos ? 0 : end + 2);
        if (!line.empty() && std::ssize(lines) < most_lines) {
            lines.emplace_back(line);
        }
    }
    return join(lines, "; ");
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

    arguments.insert(arguments.begin(), {"ffmpeg", "-nostdin", "-loglevel", "error"});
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

Ffmpeg::Ending Ffmpeg::finish() {
    pipe_.reset();
    int status = 0;
    while (process_ != 0 && waitpid(process_, &status, 0) < 0 && errno == EINTR) {
    }
    process_ = 0;
    std::string messages(1000, '\0');
    messages.resize(
        std::max<ssize_t>(pread(fileno(messages_.get()), messages.data(), messages.size(), 0), 0));
    if (WIFSIGNALED(status)) {
        messages += fmt::format("\nffmpeg was ended by a signal: {}", strsignal(WTERMSIG(status)));
    }
    return {status == 0, summarize_messages(messages)};
}

bool is_named_as_video(const std::string& path) {
    return has_extension(path, {".3gp", ".avi",   ".flv", ".h264", ".h265", ".hevc", ".m2ts",
                                ".m4v", ".mjpeg", ".mkv", ".mov",  ".mp4",  ".mpeg", ".mpg",
                                ".mts", ".ogv",   ".ts",  ".webm", ".wmv",  ".y4m"});
}

}  // namespace dusknet
