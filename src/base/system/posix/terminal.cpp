#include "base/system/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

#include "base/system/process.h"

namespace dusknet {
namespace {

volatile std::sig_atomic_t received_signal = 0;

void note_signal(int signal) {
    received_signal = signal;
}

}  // namespace

std::vector<std::string> start_program(int argc, char** argv) {
    return {argv, argv + argc};
}

bool is_terminal() {
    return isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb";
}

Index terminal_width() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

/// mpirun passes SIGUSR1 on to every rank, and then leaves them time to save.
void catch_stop_requests(bool is_on) {
    void (*handler)(int) = is_on ? note_signal : SIG_DFL;
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGPIPE}) {
        std::signal(signal, handler);
    }
    if (std::signal(SIGHUP, handler) == SIG_IGN) {  // as under nohup
        std::signal(SIGHUP, SIG_IGN);
    }
}

bool has_stop_request() {
    return received_signal != 0;
}

}  // namespace dusknet
