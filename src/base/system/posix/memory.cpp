#include "base/system/memory.h"

#include <sys/mman.h>

#include <cstdlib>
#include <utility>

#include "base/files.h"

namespace dusknet {

void SharedBytes::let_go() const {
    if (is_mapped) {
        madvise(const_cast<char*>(view.data()), view.size(), MADV_DONTNEED);
    }
}

SharedBytes map_file(const std::string& path) {
    const auto size = static_cast<size_t>(info_of(path).size);
    if (size == 0) {
        return SharedBytes::of(read_file(path));
    }
    const CFile file = open_file(path, "rb");
    void* start =
        file ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0) : MAP_FAILED;
    if (start == MAP_FAILED) {
        fail_with_errno("read", path);
    }
    return {{static_cast<const char*>(start), size},
            std::shared_ptr<void>(start, [size](void* mapped) { munmap(mapped, size); }),
            true};
}

void* allocate_aligned(Index bytes) {
    constexpr size_t cache_line = 64;
    void* memory = nullptr;
#ifdef __linux__
    if (constexpr Index huge_page = Index{2} << 20; bytes >= huge_page) {
        if (posix_memalign(&memory, huge_page, bytes) != 0) {
            return nullptr;
        }
        madvise(memory, bytes, MADV_HUGEPAGE);  // fewer TLB misses, where the system allows it
        return memory;
    }
#endif
    return std::in_range<size_t>(bytes) && posix_memalign(&memory, cache_line, bytes) == 0
               ? memory
               : nullptr;
}

void free_aligned(void* memory) {
    std::free(memory);
}

}  // namespace dusknet
