#pragma once

#include "compute/mpi/communicator.h"

namespace dusknet {

/// Initializes MPI, and gives the communicator of all its ranks.
Communicator& start_mpi();

}  // namespace dusknet
