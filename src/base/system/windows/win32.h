#pragma once

// What the files of this folder share. They use only Windows's wide calls, so they do not depend on
// the code page of whichever program has loaded the DLL.

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

namespace dusknet {

std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);

/// Absolute, and in the form that may be longer than 260 characters.
std::wstring long_path(const std::string& path);

/// Passes a call's outcome on, and if it has failed, puts the reason in errno.
bool noting_errno(BOOL succeeded);

/// The program or the DLL that this is linked into.
HMODULE own_module();

struct HandleCloser {
    void operator()(HANDLE handle) const {
        CloseHandle(handle);
    }
};

using OwnedHandle = std::unique_ptr<void, HandleCloser>;

/// Null if the handle is either of those that mean failure.
inline OwnedHandle own(HANDLE handle) {
    return OwnedHandle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

/// For a call(buffer, size) that returns the length that it has written, or else the size that it
/// needs.
template <class Call>
std::wstring wide_result(const Call& call) {
    std::wstring text(MAX_PATH, L'\0');
    for (;;) {
        const DWORD length = call(text.data(), static_cast<DWORD>(text.size()));
        if (length < text.size()) {
            return text.substr(0, length);
        }
        text.resize(2 * size_t{length});
    }
}

}  // namespace dusknet
