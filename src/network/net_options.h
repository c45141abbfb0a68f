#pragma once

#include <string>
#include <vector>

#include "cfg/section.h"
#include "compute/device.h"
#include "compute/update_rule.h"

namespace dusknet {

enum class Policy { constant, step, steps, exp, poly, sigmoid, random, sgdr, cosine };

/// The keys that set the learning rate at each step.
struct RateOptions {
    double learning_rate;
    Index burn_in;
    double power;
    Policy policy;
    std::vector<Index> steps;
    std::vector<double> scales;
    Index step;
    double scale;
    double gamma;
    double least;  // of sgdr
    Index cycle;   // of sgdr; 0 for the whole run
    Index cycle_growth;
};

/// The keys of [net] that say how to compute and train. Those that concern data make a DataSpec.
struct NetOptions {
    Index batch;  // the samples in a step: a whole number of passes
    Index subdivisions;
    Index max_batches;
    Index epochs;  // if not 0, it stands in for max_batches
    UpdateRule update;
    RateOptions rate;
    Precision precision;

    /// The samples in a pass through the network.
    Index pass_batch() const {
        return batch / subdivisions;
    }

    /// The steps of a run on that many samples.
    Index steps_for(Index samples) const {
        return epochs > 0 ? epochs * divide_up(samples, batch) : max_batches;
    }
};

NetOptions read_net_options(Section& net);

}  // namespace dusknet
