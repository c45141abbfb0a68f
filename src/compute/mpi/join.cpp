#include "compute/mpi/join.h"

#include <cstdlib>

#include "base/fail.h"
#include "base/text.h"

namespace dusknet {
namespace {

Communicator* joined = nullptr;

struct Launch {
    Index ranks = 1;
    const char* variable = "";
};

/// As Open MPI, MPICH or Slurm's srun reports it.
Launch find_launch() {
    for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
        if (const char* value = std::getenv(name)) {
            return {parse_integer(value).value_or(1), name};
        }
    }
    return {};
}

}  // namespace

Communicator& join_ranks() {
    const Launch launch = find_launch();
#ifdef DUSKNET_MPI
    if (joined == nullptr && launch.ranks > 1) {
        joined = &start_mpi();
    }
#endif
    // Or else each would train alone, and write the same files.
    if (launch.ranks > world().size) {
        fail("{} ranks were started, but {}. If each is meant to train alone, unset {}",
             launch.ranks,
             built_for_mpi() ? "by the launcher of another MPI than this build's"
                             : "this build has no MPI; build it with: make MPI=1",
             launch.variable);
    }
    return world();
}

Communicator& world() {
    return joined != nullptr ? *joined : single_process();
}

bool built_for_mpi() {
#ifdef DUSKNET_MPI
    return true;
#else
    return false;
#endif
}

}  // namespace dusknet
