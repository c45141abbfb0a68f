#pragma once

// Containers, systemd and Slurm set limits on a control group, of version 1 or 2, or on one of its
// ancestors. These give the tightest, if there is any. `root` stands for the file system's root.

#include <optional>
#include <string>

#include "base/index.h"

namespace dusknet {

/// Rounded up to whole cores.
std::optional<Index> cgroup_cores(const std::string& root = "");

/// The bytes left. Cached files do not count as used, since the kernel drops them when pressed.
std::optional<Index> cgroup_memory(const std::string& root = "");

/// The number that follows `label` in a file of the kernel's, or its first word without a label.
std::optional<Index> read_kernel_number(const std::string& path, const std::string& label = "");

}  // namespace dusknet
