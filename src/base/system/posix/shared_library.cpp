#include "base/system/shared_library.h"

#include <dlfcn.h>

namespace dusknet {

SharedLibrary::SharedLibrary(Extra library) {
    for (const std::string& file : files_of(library)) {
        handle_ = handle_ != nullptr ? handle_ : dlopen(file.c_str(), RTLD_NOW);
    }
}

void* SharedLibrary::address_of(const char* name) const {
    return handle_ != nullptr ? dlsym(handle_, name) : nullptr;
}

}  // namespace dusknet
