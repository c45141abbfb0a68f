#pragma once

#include <initializer_list>

namespace dusknet {

/// A library that few runs need, and that is therefore loaded on demand. It is never unloaded.
class SharedLibrary {
public:
    /// Opens the first of these files that is installed.
    SharedLibrary(std::initializer_list<const char*> files);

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

}  // namespace dusknet
