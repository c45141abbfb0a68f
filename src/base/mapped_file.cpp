#include "base/mapped_file.h"

#include <sys/mman.h>

#include <filesystem>

#include "base/c_file.h"
#include "base/files.h"

namespace dusknet {

SharedBytes SharedBytes::of(std::string bytes) {
    const auto kept = std::make_shared<const std::string>(std::move(bytes));
    return {*kept, kept};
}

void SharedBytes::let_go() const {
    if (is_mapped) {
        madvise(const_cast<char*>(view.data()), view.size(), MADV_DONTNEED);
    }
}

SharedBytes map_file(const std::string& path) {
    const size_t size = is_file(path) ? std::filesystem::file_size(path) : 0;
    if (size == 0) {
        return SharedBytes::of(read_file(path));
    }
    const CFile file(std::fopen(path.c_str(), "rb"), std::fclose);
    void* start =
        file ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0) : MAP_FAILED;
    if (start == MAP_FAILED) {
        fail_with_errno("read", path);
    }
    return {{static_cast<const char*>(start), size},
            std::shared_ptr<void>(start, [size](void* mapped) { munmap(mapped, size); }),
            true};
}

}  // namespace dusknet
