#pragma once

// Only the program has this, so that the library never depends on MPI.

#include "compute/mpi/communicator.h"

namespace dusknet {

/// The ranks that mpirun started, or else this process alone. It throws if there are several
/// and the build has no MPI, since they would write over each other's files.
Communicator& join_ranks();

/// The ranks, if join_ranks() has been called.
Communicator& world();

bool built_for_mpi();

/// In a build for MPI: initializes it, and gives the communicator of all its ranks.
Communicator& start_mpi();

}  // namespace dusknet
