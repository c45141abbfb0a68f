#pragma once

#include <span>
#include <vector>

#include "base/random.h"

namespace dusknet {

/// Deals samples out in shuffled epochs. A step's batch depends only on the seed and the step.
class Sampler {
public:
    Sampler(Index samples, Index batch, std::uint64_t seed)
        : order_(samples), batch_(batch), random_(random_for(seed, RandomUse::sample_order)) {}

    Index steps_in_epoch() const {
        return divide_up(std::ssize(order_), batch_);
    }

    /// Steps count from 1. An epoch's last batch may be short. Valid until the next call.
    std::span<const Index> batch_of(Index step);

private:
    std::vector<Index> order_;
    Index batch_;
    Random random_;
    Index shuffled_for_ = -1;  // the epoch, from 0
};

}  // namespace dusknet
