#include <sched.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include <limits>

#include "base/system/cores.h"
#include "base/system/disk.h"
#include "base/system/linux/cgroups.h"
#include "base/system/memory.h"
#include "base/system/process.h"

namespace dusknet {
namespace {

/// The kernel refuses a mask with fewer bits than it has cores, and one cpu_set_t has 1,024.
using CoreMask = cpu_set_t[8];

}  // namespace

std::vector<int> cores_of_this_thread() {
    CoreMask mask = {};
    sched_getaffinity(0, sizeof mask, mask);
    std::vector<int> cores;
    for (size_t core = 0; core < 8 * sizeof mask; ++core) {
        if (CPU_ISSET_S(core, sizeof mask, mask)) {
            cores.push_back(static_cast<int>(core));
        }
    }
    return cores;
}

std::optional<Index> core_quota() {
    return cgroup_cores();
}

std::optional<int> current_core() {
    return sched_getcpu();
}

void bind_to_cores(const std::vector<int>& cores) {
    CoreMask mask = {};
    for (const int core : cores) {
        CPU_SET_S(core, sizeof mask, mask);
    }
    sched_setaffinity(0, sizeof mask, mask);
}

void leave_core(int core) {
    CoreMask mask = {};
    sched_getaffinity(0, sizeof mask, mask);
    CPU_CLR_S(core, sizeof mask, mask);
    if (sched_setaffinity(0, sizeof mask, mask) == 0) {
        CPU_SET_S(core, sizeof mask, mask);
        sched_setaffinity(0, sizeof mask, mask);
    }
}

std::optional<Index> first_l2_cache_bytes() {
    const auto kilobytes = read_kernel_number("/sys/devices/system/cpu/cpu0/cache/index2/size");
    return kilobytes ? std::optional(*kilobytes * 1024) : std::nullopt;
}

bool has_arm_dot_products() {
#ifdef __aarch64__
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
    return false;
#endif
}

Index available_memory() {
    Index bytes = cgroup_memory().value_or(std::numeric_limits<Index>::max());
    if (const auto kilobytes = read_kernel_number("/proc/meminfo", "MemAvailable:")) {
        bytes = std::min(bytes, *kilobytes * 1024);
    }
    rlimit address_space{};
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY) {
        const Index used = read_kernel_number("/proc/self/status", "VmSize:").value_or(0) * 1024;
        bytes = std::min(bytes, static_cast<Index>(address_space.rlim_cur) - used);
    }
    return std::max<Index>(bytes, 0);
}

std::string program_path() {
    return real_path("/proc/self/exe");
}

}  // namespace dusknet
