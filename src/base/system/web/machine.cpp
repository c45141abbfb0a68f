// A WebAssembly module has one thread, and a heap that grows up to a limit.

#include <emscripten/heap.h>
#include <malloc.h>

#include "base/system/cores.h"
#include "base/system/memory.h"

namespace dusknet {

std::vector<int> cores_of_this_thread() {
    return {0};
}

std::optional<Index> core_quota() {
    return std::nullopt;
}

std::optional<int> current_core() {
    return std::nullopt;
}

void leave_core(int /*core*/) {}

std::optional<Index> first_l2_cache_bytes() {
    return std::nullopt;
}

Index available_memory() {
    return Index{emscripten_get_heap_max()} - Index{mallinfo().uordblks};
}

}  // namespace dusknet
