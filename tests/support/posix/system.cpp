#include "support/system.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include <cstdlib>

#ifdef __APPLE__
#include <malloc/malloc.h>
#else
#include <malloc.h>
#endif

#include "base/text.h"

namespace dusknet {

int run_script(const std::string& path) {
    const int status = std::system(shell_line({".", path}).c_str());
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void set_variable(const std::string& name, const std::optional<std::string>& value) {
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
}

Index heap_bytes_in_use() {
#ifdef __APPLE__
    return static_cast<Index>(mstats().bytes_used);
#else
    return static_cast<Index>(mallinfo2().uordblks);
#endif
}

void* reserve_pages(Index bytes) {
    return mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

void open_pages(void* start, Index bytes) {
    mprotect(start, bytes, PROT_READ | PROT_WRITE);
}

void close_pages(void* start, Index bytes) {
    mprotect(start, bytes, PROT_NONE);
}

void discard_pages(void* start, Index bytes) {
    madvise(start, bytes, MADV_DONTNEED);
}

void release_pages(void* start, Index bytes) {
    munmap(start, bytes);
}

}  // namespace dusknet
