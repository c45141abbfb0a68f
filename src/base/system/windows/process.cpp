#include "base/system/process.h"

#include <cxxabi.h>
#include <pthread.h>

#include "base/system/disk.h"
#include "base/system/shell.h"
#include "base/system/windows/win32.h"

namespace dusknet {
namespace {

/// When a thread ends, MinGW frees its thread-local objects and runs their destructors in the order
/// in which it first heard of each of the two jobs. So it must hear of a destructor first.
[[gnu::constructor(101)]] void put_destructors_first() {
    abi::__cxa_thread_atexit([](void* /*object*/) {}, nullptr, nullptr);
}

/// The pool's threads may still be running our code when a program unloads the DLL.
[[gnu::constructor]] void stay_loaded() {
    HMODULE module = nullptr;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       reinterpret_cast<LPCWSTR>(own_module()), &module);
}

}  // namespace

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

/// MinGW can deadlock if a thread ends while the program does, so this waits for it. But in the
/// DLL, such destructors may run under the loader's lock, without which no thread can end.
void dismiss(std::thread& thread) {
    if (own_module() == GetModuleHandleW(nullptr)) {
        constexpr DWORD most_milliseconds = 1000;
        WaitForSingleObject(pthread_gethandle(thread.native_handle()), most_milliseconds);
    }
    thread.detach();
}

Shell usual_shell() {
    return Shell::windows;
}

}  // namespace dusknet
