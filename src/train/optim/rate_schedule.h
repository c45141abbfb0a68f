#pragma once

#include "network/net_options.h"

namespace dusknet {

/// The learning rate over a run.
struct RateSchedule {
    RateOptions rate;
    Index steps;
    std::uint64_t seed;

    /// The rate at update number `step`, which counts from 1.
    double rate_at(Index step) const;

private:
    /// What burn_in and the policy give, which warmup then scales.
    double rate_before_warmup(Index step) const;
};

}  // namespace dusknet
