#include "base/system/linux/cgroups.h"

#include <fstream>
#include <limits>

#include "base/lists.h"
#include "base/text.h"

namespace dusknet {
namespace {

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
        quota = read_kernel_number(folder + "/cpu.cfs_quota_us").value_or(0);
        period = read_kernel_number(folder + "/cpu.cfs_period_us").value_or(0);
    }
    return quota > 0 && period > 0 ? std::optional(divide_up(quota, period)) : std::nullopt;
}

std::optional<Index> memory_of_cgroup(const std::string& folder) {
    const std::string statistics = folder + "/memory.stat";
    if (const auto limit = read_kernel_number(folder + "/memory.max")) {
        return std::max<Index>(*limit - read_kernel_number(statistics, "anon").value_or(0), 0);
    }
    // Version 1 writes "no limit" as the last page that a 64-bit number can count.
    constexpr Index no_limit = std::numeric_limits<Index>::max() / 2;
    const Index limit = read_kernel_number(folder + "/memory.limit_in_bytes").value_or(no_limit);
    if (limit >= no_limit) {
        return std::nullopt;
    }
    return std::max<Index>(limit - read_kernel_number(statistics, "total_rss").value_or(0), 0);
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

}  // namespace

std::optional<Index> read_kernel_number(const std::string& path, const std::string& label) {
    std::ifstream file(path);
    for (std::string word; word != label && file >> word;) {
    }
    Index number = 0;
    return file >> number ? std::optional(number) : std::nullopt;
}

std::optional<Index> cgroup_cores(const std::string& root) {
    return tightest_limit(cgroup_folders(root, "cpu"), cores_of_cgroup);
}

std::optional<Index> cgroup_memory(const std::string& root) {
    return tightest_limit(cgroup_folders(root, "memory"), memory_of_cgroup);
}

}  // namespace dusknet
