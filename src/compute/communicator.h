#pragma once

#include <span>
#include <string>

#include "base/index.h"

namespace dusknet {

/// The processes that train one network together. Rank 0 is the root. This base is a single
/// process.
///
/// Every rank must make the same calls in the same order.
class Communicator {
public:
    Index rank = 0;
    Index size = 1;
    Index rank_on_machine = 0;
    Index ranks_on_cores = 1;  // that may run on this rank's cores, itself included

    virtual ~Communicator() = default;

    bool is_root() const {
        return rank == 0;
    }

    /// This rank's part of `count` things.
    Range share_of(Index count) const {
        return share(count, rank, size);
    }

    /// Replaces each value by its sum over the ranks.
    virtual void sum(std::span<double> /*values*/) {}

    /// Starts the same. The values must be left alone until finish_sums().
    virtual void start_sum(std::span<float> /*values*/) {}

    /// Moves the sums along without waiting for them.
    virtual void advance_sums() {}

    virtual void finish_sums() {}

    /// Gives every rank the root's bytes.
    virtual void broadcast(std::string& /*bytes*/) {}

    /// Comes last. After a failure it ends every rank, and does not return.
    virtual void leave(bool /*failed*/) {}
};

inline Communicator& single_process() {
    static Communicator ranks;
    return ranks;
}

}  // namespace dusknet
