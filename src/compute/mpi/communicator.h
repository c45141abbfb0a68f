#pragma once

#include <span>
#include <string>
#include <vector>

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

    /// Gives every rank the bytes of rank `from`.
    virtual void broadcast(std::string& /*bytes*/, Index /*from*/) {}

    /// Replaces each rank's items by those of all ranks, in the order of the ranks.
    template <class Item>
    void all_gather(std::vector<Item>& items) {
        static_assert(std::is_trivially_copyable_v<Item>);
        const auto* first = reinterpret_cast<const char*>(items.data());
        const std::string own(first, first + items.size() * sizeof(Item));
        std::string all;
        for (Index from = 0; from < size; ++from) {
            std::string bytes = from == rank ? own : "";
            broadcast(bytes, from);
            all += bytes;
        }
        items.resize(all.size() / sizeof(Item));
        all.copy(reinterpret_cast<char*>(items.data()), all.size());
    }

    /// Comes last. After a failure it ends every rank, and does not return.
    virtual void leave(bool /*failed*/) {}
};

inline Communicator& single_process() {
    static Communicator ranks;
    return ranks;
}

}  // namespace dusknet
