#include "support/system.h"

#include <malloc.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/system/windows/win32.h"
#include "base/text.h"

namespace dusknet {

/// The shell is MSYS2's, or under Wine the host's. Wine gives no handle to wait on for that one, so
/// the status comes in a file.
int run_script(const std::string& path) {
    const bool is_wine = GetProcAddress(GetModuleHandleW(L"ntdll"), "wine_get_version") != nullptr;
    const std::string status = path + ".status";
    write_file(path + ".outer",
               fmt::format("sh {0}; echo $? > {1}.tmp; mv {1}.tmp {1}",
                           shell_word(path, Shell::posix), shell_word(status, Shell::posix)));
    std::wstring line = widen("sh " + shell_word(path + ".outer"));
    STARTUPINFOW startup{};
    startup.cb = sizeof startup;
    PROCESS_INFORMATION started{};
    if (CreateProcessW(is_wine ? LR"(Z:\bin\sh)" : nullptr, line.data(), nullptr, nullptr, FALSE, 0,
                       nullptr, nullptr, &startup, &started) == FALSE) {
        fail("the tests need the program sh");
    }
    CloseHandle(started.hThread);
    CloseHandle(started.hProcess);
    while (!is_file(status)) {
        Sleep(2);
    }
    return std::stoi(read_file(status));
}

void set_variable(const std::string& name, const std::optional<std::string>& value) {
    SetEnvironmentVariableW(widen(name).c_str(), value ? widen(*value).c_str() : nullptr);
}

Index heap_bytes_in_use() {
    Index bytes = 0;
    for (_HEAPINFO block{}; _heapwalk(&block) == _HEAPOK;) {
        bytes += block._useflag == _USEDENTRY ? static_cast<Index>(block._size) : 0;
    }
    return bytes;
}

void* reserve_pages(Index bytes) {
    return VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS);
}

void open_pages(void* start, Index bytes) {
    if (bytes > 0) {
        VirtualAlloc(start, bytes, MEM_COMMIT, PAGE_READWRITE);
    }
}

void close_pages(void* start, Index bytes) {
    if (DWORD earlier = 0; bytes > 0) {
        VirtualProtect(start, bytes, PAGE_NOACCESS, &earlier);
    }
}

void discard_pages(void* start, Index bytes) {
    if (bytes > 0) {
        VirtualFree(start, bytes, MEM_DECOMMIT);
    }
}

void release_pages(void* start, Index /*bytes*/) {
    VirtualFree(start, 0, MEM_RELEASE);
}

}  // namespace dusknet
