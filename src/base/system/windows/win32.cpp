#include "base/system/windows/win32.h"

#include <cerrno>
#include <system_error>

extern "C" IMAGE_DOS_HEADER __ImageBase;  // the linker defines it

namespace dusknet {

HMODULE own_module() {
    return reinterpret_cast<HMODULE>(&__ImageBase);
}

std::wstring widen(std::string_view text) {
    const auto size = static_cast<int>(text.size());
    std::wstring wide(text.size(), L'\0');
    wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
    return wide;
}

std::string narrow(std::wstring_view text) {
    const auto size = static_cast<int>(text.size());
    std::string bytes(3 * text.size(), '\0');
    bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, bytes.data(), 3 * size, nullptr,
                                     nullptr));
    return bytes;
}

std::wstring long_path(const std::string& path) {
    const std::wstring given = widen(path);
    const std::wstring full = wide_result([&](wchar_t* buffer, DWORD size) {
        return GetFullPathNameW(given.c_str(), size, buffer, nullptr);
    });
    if (full.empty() || full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)")) {
        return full;
    }
    return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

bool noting_errno(BOOL succeeded) {
    if (succeeded == FALSE) {
        const auto reason =
            std::system_category().default_error_condition(static_cast<int>(GetLastError()));
        errno = reason.category() == std::generic_category() ? reason.value() : EIO;
    }
    return succeeded != FALSE;
}

}  // namespace dusknet
