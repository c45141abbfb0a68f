#pragma once

// The cores that the process may use. A system that does not tell, or does not let threads choose,
// ignores the wishes here.

#include <optional>
#include <vector>

#include "base/index.h"

namespace dusknet {

/// The numbers of those on which the calling thread may run, in order.
std::vector<int> cores_of_this_thread();

/// How many cores' worth of time the process may take, if that is limited.
std::optional<Index> core_quota();

/// The one that runs the calling thread, if the system tells.
std::optional<int> current_core();

void bind_to_cores(const std::vector<int>& cores);

/// Moves the calling thread to another of its cores. It is free to come back.
void leave_core(int core);

/// The size of the first core's L2 cache. Asking whichever core happens to run the thread could
/// give different answers in different runs.
std::optional<Index> first_l2_cache_bytes();

/// Whether the CPU is an Arm with instructions for dot products of bytes.
bool has_arm_dot_products();

}  // namespace dusknet
