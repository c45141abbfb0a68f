#include "compute/cpu/machine.h"

#include <omp.h>
#include <sched.h>
#include <sys/resource.h>

#include <fstream>
#include <limits>

#include "base/lists.h"
#include "base/text.h"
#include "compute/cpu/threads.h"

namespace dusknet::cpu {
namespace {

/// The number that follows `label` in a file of the kernel's, or its first word without a label.
std::optional<Index> read_number(const std::string& path, const std::string& label = "") {
    std::ifstream file(path);
    for (std::string word; word != label && file >> word;) {
    }
    Index number = 0;
    return file >> number ? std::optional(number) : std::nullopt;
}

struct Cgroup {
    bool is_version_1 = false;
    std::string path;
};

/// The group that holds the process. A controller is in version 2 unless version 1 has taken it.
std::optional<Cgroup> own_cgroup(const std::string& root, std::string_view controller) {
    std::optional<Cgroup> version_2;
    std::ifstream file(root + "/proc/self/cgroup");
    std::string number;
    std::string controllers;
    std::string path;
    while (getline(file, number, ':') && getline(file, controllers, ':') && getline(file, path)) {
        if (controllers.empty()) {
            version_2 = Cgroup{false, path};
        } else if (contains(split(controllers, ','), controller)) {
            return Cgroup{true, path};
        }
    }
    return version_2;
}

/// mountinfo writes a space or a backslash as a backslash and three octal digits.
std::string unescape_mount_field(std::string_view field) {
    std::string text;
    for (size_t i = 0; i < field.size(); ++i) {
        if (field[i] == '\\' && i + 3 < field.size()) {
            const int code = (field[i + 1] & 7) * 64 + (field[i + 2] & 7) * 8 + (field[i + 3] & 7);
            text += static_cast<char>(code);
            i += 3;
        } else {
            text += field[i];
        }
    }
    return text;
}

/// The folders of the process's group and of those of its ancestors that are mounted.
std::vector<std::string> cgroup_folders(const std::string& root, std::string_view controller) {
    std::vector<std::string> folders;
    const std::optional<Cgroup> group = own_cgroup(root, controller);
    if (!group) {
        return folders;
    }
    const std::string path = group->path + "/";
    std::ifstream mounts(root + "/proc/self/mountinfo");
    // A line is: id parent device top-group mount-point options ... - type source options
    for (std::string line; getline(mounts, line);) {
        const std::vector<std::string_view> fields = split(line, ' ');
        if (fields.size() < 10) {
            continue;
        }
        const std::string_view type = fields[fields.size() - 3];
        const bool has_controller =
            group->is_version_1
                ? type == "cgroup" && contains(split(fields.back(), ','), controller)
                : type == "cgroup2";
        // In a container the mount often starts at the container's own group.
        const std::string top = fields[3] == "/" ? "/" : unescape_mount_field(fields[3]) + "/";
        if (!has_controller || !path.starts_with(top)) {
            continue;
        }
        folders.push_back(root + unescape_mount_field(fields[4]));
        for (const std::string_view name : split(std::string_view(path).substr(top.size()), '/')) {
            if (!name.empty()) {
                folders.push_back(folders.back() + "/" + std::string(name));
            }
        }
    }
    return folders;
}

std::optional<Index> cores_of_cgroup(const std::string& folder) {
    Index quota = 0;
    Index period = 0;
    std::ifstream version_2(folder + "/cpu.max");
    if (!(version_2 >> quota >> period)) {
        quota = read_number(folder + "/cpu.cfs_quota_us").value_or(0);
        period = read_number(folder + "/cpu.cfs_period_us").value_or(0);
    }
    return quota > 0 && period > 0 ? std::optional(divide_up(quota, period)) : std::nullopt;
}

std::optional<Index> memory_of_cgroup(const std::string& folder) {
    const std::string statistics = folder + "/memory.stat";
    if (const auto limit = read_number(folder + "/memory.max")) {
        return std::max<Index>(*limit - read_number(statistics, "anon").value_or(0), 0);
    }
    // Version 1 writes "no limit" as the last page that a 64-bit number can count.
    constexpr Index no_limit = std::numeric_limits<Index>::max() / 2;
    const Index limit = read_number(folder + "/memory.limit_in_bytes").value_or(no_limit);
    if (limit >= no_limit) {
        return std::nullopt;
    }
    return std::max<Index>(limit - read_number(statistics, "total_rss").value_or(0), 0);
}

std::optional<Index> tightest_limit(const std::vector<std::string>& folders,
                                    std::optional<Index> (*limit_of)(const std::string&)) {
    std::optional<Index> tightest;
    for (const std::string& folder : folders) {
        if (const std::optional<Index> limit = limit_of(folder)) {
            tightest = std::min(*limit, tightest.value_or(*limit));
        }
    }
    return tightest;
}

/// The cores over which OMP_PLACES or OMP_PROC_BIND spread a team. None if they do not.
std::vector<int> cores_of_openmp_places() {
    // OMP_PROC_BIND=primary keeps a team with its first thread. Older headers lack that name.
    constexpr int bind_to_primary = 2;
    const omp_proc_bind_t binding = omp_get_proc_bind();
    std::vector<int> cores;
    if (binding == omp_proc_bind_false || binding == bind_to_primary) {
        return cores;
    }
    for (int place = 0; place < omp_get_num_places(); ++place) {
        const size_t known = cores.size();
        cores.resize(known + omp_get_place_num_procs(place));
        omp_get_place_proc_ids(place, cores.data() + known);
    }
    std::sort(cores.begin(), cores.end());
    cores.erase(std::unique(cores.begin(), cores.end()), cores.end());
    return cores;
}

/// The kernel refuses a mask with fewer bits than it has cores, and one cpu_set_t has 1,024.
using CoreMask = cpu_set_t[8];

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

}  // namespace

std::vector<int> allowed_cores() {
    // When OpenMP binds threads, it narrows the first one's mask to one place before main() starts.
    const std::vector<int> cores = cores_of_openmp_places();
    return cores.empty() ? cores_of_this_thread() : cores;
}

Index usable_cores() {
    const Index cores = std::max<Index>(std::ssize(allowed_cores()), 1);
    return std::min(cores, cgroup_cores().value_or(cores));
}

void take_openmp_place(Index thread) {
    if (cores_of_openmp_places().empty()) {
        return;
    }
    const Index places = omp_get_num_places();
    const Index gap = omp_get_proc_bind() == omp_proc_bind_spread
                          ? std::max<Index>(places / thread_count(), 1)
                          : 1;
    const auto place = static_cast<int>(thread * gap % places);
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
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

Index l2_cache_bytes() {
    constexpr Index usual_kilobytes = 1024;
    static const Index kilobytes =
        read_number("/sys/devices/system/cpu/cpu0/cache/index2/size").value_or(usual_kilobytes);
    return kilobytes * 1024;
}

Index available_memory() {
    Index bytes = cgroup_memory().value_or(std::numeric_limits<Index>::max());
    if (const auto kilobytes = read_number("/proc/meminfo", "MemAvailable:")) {
        bytes = std::min(bytes, *kilobytes * 1024);
    }
    rlimit address_space{};
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY) {
        const Index used = read_number("/proc/self/status", "VmSize:").value_or(0) * 1024;
        bytes = std::min(bytes, static_cast<Index>(address_space.rlim_cur) - used);
    }
    return std::max<Index>(bytes, 0);
}

std::optional<Index> cgroup_cores(const std::string& root) {
    return tightest_limit(cgroup_folders(root, "cpu"), cores_of_cgroup);
}

std::optional<Index> cgroup_memory(const std::string& root) {
    return tightest_limit(cgroup_folders(root, "memory"), memory_of_cgroup);
}

}  // namespace dusknet::cpu
