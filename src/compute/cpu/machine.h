#pragma once

// What the process may use of the machine.

#include <optional>
#include <string>
#include <vector>

#include "base/index.h"

namespace dusknet::cpu {

/// The numbers of the cores on which the process's threads may run, in order.
std::vector<int> allowed_cores();

/// How many those are, or the process's quota if that is less.
Index usable_cores();

/// If OMP_PLACES or OMP_PROC_BIND binds threads, binds the calling one where OpenMP would put this
/// member of a team.
void take_openmp_place(Index thread);

/// Moves the calling thread to another of its cores. It is free to come back.
void leave_core(int core);

/// The size of the first core's L2 cache. Asking whichever core happens to run the thread could
/// give different answers in different runs.
Index l2_cache_bytes();

/// The memory that the process can still take, within its control groups' and its own limits.
Index available_memory();

// Containers, systemd and Slurm set limits on a control group, of version 1 or 2, or on one of its
// ancestors. These give the tightest, if there is any. `root` stands for the file system's root.

/// Rounded up to whole cores.
std::optional<Index> cgroup_cores(const std::string& root = "");

/// The bytes left. Cached files do not count as used, since the kernel drops them when pressed.
std::optional<Index> cgroup_memory(const std::string& root = "");

}  // namespace dusknet::cpu
