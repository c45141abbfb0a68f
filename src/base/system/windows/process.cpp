#include "base/system/process.h"

#include "base/system/disk.h"
#include "base/system/shell.h"
#include "base/system/windows/win32.h"

namespace dusknet {

std::string program_path() {
    return real_path(narrow(wide_result(
        [](wchar_t* buffer, DWORD size) { return GetModuleFileNameW(nullptr, buffer, size); })));
}

Index process_number() {
    return GetCurrentProcessId();
}

std::optional<std::string> find_variable(const std::string& name) {
    const std::wstring wide_name = widen(name);
    if (GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0) == 0) {
        return std::nullopt;
    }
    return narrow(wide_result([&](wchar_t* buffer, DWORD size) {
        return GetEnvironmentVariableW(wide_name.c_str(), buffer, size);
    }));
}

std::string home_folder(const std::string& tilde) {
    return tilde == "~" ? with_forward_slashes(find_variable("USERPROFILE").value_or("~")) : tilde;
}

void call_after_fork(void (* /*function*/)()) {}

/// Such destructors run under the loader's lock, without which no thread can end.
void dismiss(std::thread& thread) {
    thread.detach();
}

Shell usual_shell() {
    return Shell::windows;
}

}  // namespace dusknet
