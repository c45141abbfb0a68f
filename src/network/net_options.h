#pragma once

#include <string>
#include <vector>

#include "cfg/section.h"
#include "compute/device.h"
#include "compute/formulas/update_rule.h"

namespace dusknet {

enum class Policy { constant, step, steps, exp, poly, sigmoid, random, sgdr, cosine };

/// The keys that set the learning rate at each step.
struct RateOptions {
    double learning_rate;
    double warmup;  // in steps or, if it is below 1, as a share of the run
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

/// How much each class counts in the training loss.
struct ClassWeightOptions {
    std::vector<double> given;
    bool is_automatic = false;
};

/// The keys of [net] that say how to compute and train. Those that concern data make a DataSpec.
struct NetOptions {
    Index batch;  // the samples in a step: a whole number of passes
    Index subdivisions;
    Index max_batches;
    Index epochs;    // if not 0, it stands in for max_batches
    Index patience;  // if not 0, the epochs without a better validation that end a run
    UpdateRule update;
    RateOptions rate;
    float clip_norm;   // if not 0, the limit of the norm of all gradients together
    double ema_alpha;  // if not 0, the share of the averaged weights that a step keeps
    ClassWeightOptions class_weights;
    Precision precision;
    bool adapts = false;  // whether a run that is fitted chooses settings to suit its data
    bool restores_normalization = false;  // see train/restored_normalization.h
    MuonOptions muon{};
    bool test_flip = false;  // see network/test_views.h
    Index test_shift = 0;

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
