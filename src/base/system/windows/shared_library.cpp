#include "base/system/shared_library.h"

#include "base/fail.h"
#include "base/system/windows/win32.h"

// After windows.h, which it needs.
#include <bcrypt.h>

namespace dusknet {

/// MSYS2 has the later names.
std::vector<std::string> files_of(Extra library) {
    switch (library) {
        case Extra::curl:
            return {"libcurl.dll", "libcurl-4.dll"};
        case Extra::heif:
            return {"libheif.dll"};
        case Extra::microhttpd:
            return {"libmicrohttpd-12.dll"};
        default:
            return {};
    }
}

std::string how_to_install(Extra extra) {
    return extra == Extra::ffmpeg
               ? "Install it with winget install ffmpeg, and open a new terminal"
               : fmt::format("Put {} from Dusknet's zip beside the program", files_of(extra)[0]);
}

/// Looks beside our own file, and then beside the C++ library's, which in MSYS2 has the others.
SharedLibrary::SharedLibrary(Extra library) {
    for (const HMODULE neighbour : {own_module(), GetModuleHandleW(L"libstdc++-6.dll")}) {
        std::wstring folder = wide_result([&](wchar_t* buffer, DWORD size) {
            return GetModuleFileNameW(neighbour, buffer, size);
        });
        folder.resize(folder.rfind(L'\\') + 1);
        for (const std::string& file : files_of(library)) {
            if (handle_ == nullptr) {
                handle_ = LoadLibraryExW((folder + widen(file)).c_str(), nullptr,
                                         LOAD_WITH_ALTERED_SEARCH_PATH);
            }
        }
    }
}

void* SharedLibrary::address_of(const char* name) const {
    return handle_ != nullptr
               ? reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name))
               : nullptr;
}

std::vector<unsigned char> sha256_digest(std::string_view bytes) {
    BCRYPT_ALG_HANDLE algorithm = nullptr;
    BCRYPT_HASH_HANDLE hash = nullptr;
    BCryptOpenAlgorithmProvider(&algorithm, BCRYPT_SHA256_ALGORITHM, nullptr, 0);
    BCryptCreateHash(algorithm, &hash, nullptr, 0, nullptr, 0, 0);
    for (constexpr size_t piece = 1 << 30; !bytes.empty();) {
        const std::string_view first = bytes.substr(0, piece);
        BCryptHashData(hash, reinterpret_cast<PUCHAR>(const_cast<char*>(first.data())),
                       static_cast<ULONG>(first.size()), 0);
        bytes.remove_prefix(first.size());
    }
    std::vector<unsigned char> sum(32);
    BCryptFinishHash(hash, sum.data(), static_cast<ULONG>(sum.size()), 0);
    BCryptDestroyHash(hash);
    BCryptCloseAlgorithmProvider(algorithm, 0);
    return sum;
}

}  // namespace dusknet
