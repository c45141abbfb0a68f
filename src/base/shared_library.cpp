#include "base/shared_library.h"

#include <dlfcn.h>

namespace dusknet {

SharedLibrary::SharedLibrary(std::initializer_list<const char*> files) {
    for (const char* file : files) {
        handle_ = handle_ != nullptr ? handle_ : dlopen(file, RTLD_NOW);
    }
}

void* SharedLibrary::address_of(const char* name) const {
    return handle_ != nullptr ? dlsym(handle_, name) : nullptr;
}

}  // namespace dusknet
