#pragma once

// What the process may use of the machine, by the system's limits and by OpenMP's settings.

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

/// OMP_THREAD_LIMIT, or a very large number.
Index openmp_thread_limit();

Index l2_cache_bytes();

}  // namespace dusknet::cpu
