#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

#include "base/c_file.h"
#include "base/index.h"

namespace dusknet {

/// The ffmpeg program, run without a shell, with a pipe from its output or to its input.
class Ffmpeg {
public:
    enum class Role { decoder, encoder };

    /// Throws, with how to install it, if it is not on the PATH.
    Ffmpeg(Role role, std::vector<std::string> arguments);

    /// Kills it if it is still running.
    ~Ffmpeg();

    Ffmpeg(const Ffmpeg&) = delete;
    Ffmpeg& operator=(const Ffmpeg&) = delete;

    // Each returns false if ffmpeg ends before all the bytes have passed.
    bool read(std::span<std::uint8_t> bytes) const;
    bool write(std::span<const std::uint8_t> bytes) const;

    /// May be called while another thread reads.
    void kill() const;

    /// The start of what it has printed so far, which describes its input.
    std::string messages() const;

    struct Ending {
        bool succeeded;
        std::string complaints;  // the first that it printed, on one line; may be empty
    };

    /// Closes the pipe, and waits for it to end.
    Ending finish();

private:
    pid_t process_ = 0;
    CFile pipe_{nullptr, std::fclose};
    CFile messages_{nullptr, std::fclose};  // a file in memory
};

/// Whether a file's extension is that of a kind of video.
bool is_named_as_video(const std::string& path);

}  // namespace dusknet
