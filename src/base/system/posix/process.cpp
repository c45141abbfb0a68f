#include "base/system/process.h"

#include <glob.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "base/system/shell.h"

namespace dusknet {

Index process_number() {
    return getpid();
}

std::optional<std::string> find_variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::string home_folder(const std::string& tilde) {
    glob_t found{};
    const bool is_known = glob(tilde.c_str(), GLOB_TILDE | GLOB_NOCHECK, nullptr, &found) == 0;
    std::string home = is_known ? found.gl_pathv[0] : tilde;
    globfree(&found);
    return home;
}

void call_after_fork(void (*function)()) {
    pthread_atfork(nullptr, nullptr, function);
}

void dismiss(std::thread& thread) {
    thread.join();
}

Shell usual_shell() {
    return Shell::posix;
}

}  // namespace dusknet
