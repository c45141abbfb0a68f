#pragma once

// Getting the ranks to start from the same place.

#include "compute/mpi/communicator.h"
#include "data/data_set.h"
#include "train/checkpoint/checkpoint.h"

namespace dusknet {

/// Throws, naming a rank, unless every rank has the same cfg and data.
void require_agreement(Communicator& ranks, const Architecture& network, const DataSet& data);

std::uint64_t seed_of_root(Communicator& ranks, std::uint64_t own);

/// Gives the others rank 0's checkpoint, so that only its machine needs the files.
void share_checkpoint(Communicator& ranks, const Layers& layers, Checkpoint& checkpoint);

}  // namespace dusknet
