#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dusknet {

/// Another program, run without a shell, with a pipe from its output or to its input.
class Child {
public:
    /// One that is fed is spared Ctrl-C, so that it can finish its work when the pipe closes.
    enum class Pipe { from_it, to_it };

    /// The first word is looked for on the PATH. Throws std::system_error if it cannot be started.
    Child(Pipe pipe, std::vector<std::string> words);

    /// Kills it if it is still running.
    ~Child();

    // Each returns false if the child ends before all the bytes have passed.
    bool read(std::span<std::uint8_t> bytes) const;
    bool write(std::span<const std::uint8_t> bytes) const;

    /// May be called while another thread reads.
    void kill() const;

    /// The start of what it has printed to stderr so far.
    std::string messages() const;

    struct Exit {
        bool succeeded;
        std::string signal{};  // that ended it, if one did
    };

    /// Closes the pipe, and waits for it to end.
    Exit wait();

private:
    struct Handles;
    std::unique_ptr<Handles> handles_;
};

/// A source names a camera by this, and then its number or, on Windows, its name.
constexpr std::string_view camera_prefix = "camera:";

/// The arguments with which ffmpeg reads the camera that a source names. None if it names none.
std::vector<std::string> camera_arguments(const std::string& source);

}  // namespace dusknet
