#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dusknet {

/// What Dusknet can do without until it is asked to use it.
enum class Extra { curl, crypto, heif, microhttpd, pango, ffmpeg };

/// The names that an extra's library may have on this system.
std::vector<std::string> files_of(Extra library);

/// A sentence without its full stop, such as "Install it with brew install ffmpeg".
std::string how_to_install(Extra extra);

/// A library that few runs need, and that is therefore loaded on demand. It is never unloaded.
class SharedLibrary {
public:
    /// Opens the first of its files that is installed.
    explicit SharedLibrary(Extra library);

    explicit operator bool() const {
        return handle_ != nullptr;
    }

    /// Null if the library or the function is missing.
    template <class Function>
    Function* function(const char* name) const {
        return reinterpret_cast<Function*>(address_of(name));
    }

private:
    void* address_of(const char* name) const;

    void* handle_ = nullptr;
};

/// The 32 bytes of SHA-256, from the library that this system has for it.
std::vector<unsigned char> sha256_digest(std::string_view bytes);

}  // namespace dusknet
