#pragma once

#include "network/net_options.h"

namespace dusknet {

/// The learning rate over a run.
struct RateSchedule {
    RateOptions rate;
    Index steps;
    std::uint64_t seed;

    /// Of update number `step`, which counts from 1.
    double rate_at(Index step) const;
};

}  // namespace dusknet
