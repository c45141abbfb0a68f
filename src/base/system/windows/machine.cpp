#include <malloc.h>

#include "base/files.h"
#include "base/system/cores.h"
#include "base/system/memory.h"
#include "base/system/windows/win32.h"

namespace dusknet {
namespace {

/// Of the process's group of up to 64 cores.
DWORD_PTR mask_of_process() {
    DWORD_PTR own_mask = 1;
    DWORD_PTR all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &own_mask, &all);
    return own_mask;
}

}  // namespace

std::vector<int> cores_of_this_thread() {
    const DWORD_PTR mask = mask_of_process();
    std::vector<int> cores;
    for (int core = 0; core < 64; ++core) {
        if ((mask >> core & 1) != 0) {
            cores.push_back(core);
        }
    }
    return cores;
}

std::optional<Index> core_quota() {
    return std::nullopt;
}

std::optional<int> current_core() {
    return static_cast<int>(GetCurrentProcessorNumber());
}

void leave_core(int core) {
    const DWORD_PTR others = mask_of_process() & ~(DWORD_PTR{1} << core);
    if (const DWORD_PTR earlier = SetThreadAffinityMask(GetCurrentThread(), others)) {
        SetThreadAffinityMask(GetCurrentThread(), earlier);
    }
}

std::optional<Index> first_l2_cache_bytes() {
    DWORD bytes = 0;
    GetLogicalProcessorInformation(nullptr, &bytes);
    std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> parts(
        bytes / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
    GetLogicalProcessorInformation(parts.data(), &bytes);
    for (const auto& part : parts) {
        if (part.Relationship == RelationCache && part.Cache.Level == 2) {
            return part.Cache.Size;
        }
    }
    return std::nullopt;
}

void SharedBytes::let_go() const {}

/// It is always read, because Windows lets nobody replace a file that is mapped.
SharedBytes map_file(const std::string& path) {
    return SharedBytes::of(read_file(path));
}

void* allocate_aligned(Index bytes) {
    constexpr size_t cache_line = 64;
    return _aligned_malloc(bytes, cache_line);
}

void free_aligned(void* memory) {
    _aligned_free(memory);
}

Index available_memory() {
    MEMORYSTATUSEX status{};
    status.dwLength = sizeof status;
    GlobalMemoryStatusEx(&status);
    return static_cast<Index>(std::min(status.ullAvailPhys, status.ullAvailPageFile));
}

}  // namespace dusknet
