#include "base/system/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "base/system/disk.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

namespace dusknet {
namespace {

/// Repeats a read or a write, which may pass fewer bytes than it is given.
template <class Byte, class Call>
bool pass_all(const CFile& pipe, std::span<Byte> bytes, Call call) {
    while (!bytes.empty()) {
        const ssize_t passed = call(fileno(pipe.get()), bytes.data(), bytes.size());
        if (passed == 0 || (passed < 0 && errno != EINTR)) {
            return false;
        }
        bytes = bytes.subspan(std::max<ssize_t>(passed, 0));
    }
    return true;
}

CFile required(std::FILE* file) {
    if (file == nullptr) {
        throw std::system_error(errno, std::generic_category());
    }
    return {file, std::fclose};
}

// No other child may inherit these files. Linux marks them so, and macOS passes on only those that
// a child is given.
#ifdef __APPLE__
constexpr int spawn_flags = POSIX_SPAWN_CLOEXEC_DEFAULT;

CFile nameless_file() {
    return required(std::tmpfile());
}

void open_pipe(std::array<int, 2>& ends) {
    if (pipe(ends.data()) == 0) {
        fcntl(ends[1], F_SETNOSIGPIPE, 1);
    }
}
#else
constexpr int spawn_flags = 0;

CFile nameless_file() {
    return required(fdopen(memfd_create("a child's messages", MFD_CLOEXEC), "r"));
}

void open_pipe(std::array<int, 2>& ends) {
    if (pipe2(ends.data(), O_CLOEXEC) == 0) {
        fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);  // fewer turns for each frame, if that is allowed
    }
}
#endif

}  // namespace

struct Child::Handles {
    CFile messages = nameless_file();
    CFile pipe{nullptr, std::fclose};
    pid_t process = 0;
};

Child::Child(Pipe pipe, std::vector<std::string> words) : handles_(std::make_unique<Handles>()) {
    const bool is_fed = pipe == Pipe::to_it;
    std::array ends{-1, -1};
    open_pipe(ends);
    CFile its_end = required(fdopen(ends[0], "r"));
    handles_->pipe = required(fdopen(ends[1], "w"));
    if (!is_fed) {
        handles_->pipe.swap(its_end);
    }
    std::vector<char*> list(words.size() + 1);  // the last stays null
    for (size_t i = 0; i < words.size(); ++i) {
        list[i] = words[i].data();
    }

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, fileno(its_end.get()),
                                     is_fed ? STDIN_FILENO : STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, fileno(handles_->messages.get()), STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, is_fed ? STDOUT_FILENO : STDIN_FILENO, "/dev/null",
                                     O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, spawn_flags | (is_fed ? POSIX_SPAWN_SETPGROUP : 0));
    const int error =
        posix_spawnp(&handles_->process, list[0], &files, &attributes, list.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) {
        throw std::system_error(error, std::generic_category());
    }
}

Child::~Child() {
    kill();
    wait();
}

bool Child::read(std::span<std::uint8_t> bytes) const {
    return pass_all(handles_->pipe, bytes, ::read);
}

/// The thread blocks SIGPIPE from then on, so that the child's end is not this program's.
bool Child::write(std::span<const std::uint8_t> bytes) const {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    return pass_all(handles_->pipe, bytes, ::write);
}

void Child::kill() const {
    if (handles_->process != 0) {
        ::kill(handles_->process, SIGKILL);
    }
}

std::string Child::messages() const {
    std::string text(1 << 20, '\0');
    const ssize_t size = pread(fileno(handles_->messages.get()), text.data(), text.size(), 0);
    text.resize(std::max<ssize_t>(size, 0));
    return text;
}

Child::Exit Child::wait() {
    handles_->pipe.reset();
    int status = 0;
    while (handles_->process != 0 && waitpid(handles_->process, &status, 0) < 0 && errno == EINTR) {
    }
    handles_->process = 0;
    return {status == 0, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : ""};
}

}  // namespace dusknet
