#include <mach-o/dyld.h>
#include <sys/sysctl.h>

#include <array>
#include <climits>

#include "base/lists.h"
#include "base/system/cores.h"
#include "base/system/disk.h"
#include "base/system/memory.h"
#include "base/system/process.h"

namespace dusknet {
namespace {

/// Some are of 32 bits, and then fill the low half.
std::optional<Index> kernel_setting(const char* name) {
    Index value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? std::optional(value) : std::nullopt;
}

}  // namespace

std::vector<int> cores_of_this_thread() {
    return transformed(indices_below(kernel_setting("hw.logicalcpu").value_or(1)),
                       [](Index core) { return static_cast<int>(core); });
}

std::optional<Index> core_quota() {
    return std::nullopt;
}

std::optional<int> current_core() {
    return std::nullopt;
}

void bind_to_cores(const std::vector<int>& /*cores*/) {}

void leave_core(int /*core*/) {}

/// Apple's cores share theirs in clusters.
std::optional<Index> first_l2_cache_bytes() {
    if (const std::optional<Index> shared = kernel_setting("hw.perflevel0.l2cachesize")) {
        return *shared / std::max<Index>(kernel_setting("hw.perflevel0.cpusperl2").value_or(1), 1);
    }
    return kernel_setting("hw.l2cachesize");
}

bool has_arm_dot_products() {
    return kernel_setting("hw.optional.arm.FEAT_DotProd") == 1;
}

/// The level is the percentage of memory that is free, or that can be freed.
Index available_memory() {
    return kernel_setting("hw.memsize").value_or(0) / 100 *
           kernel_setting("kern.memorystatus_level").value_or(100);
}

std::string program_path() {
    std::array<char, PATH_MAX> path{};
    std::uint32_t size = path.size();
    _NSGetExecutablePath(path.data(), &size);
    return real_path(path.data());
}

}  // namespace dusknet
