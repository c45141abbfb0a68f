#pragma once

// The .state file, from which a run goes on exactly. docs/formats.md gives its layout.

#include <utility>

#include "base/records.h"
#include "train/report/log.h"

namespace dusknet {

/// The losses of the samples since some point of a run.
struct LossSum {
    double sum = 0;
    Index samples = 0;

    /// Also starts again.
    double take_mean() {
        return std::exchange(sum, 0) / static_cast<double>(std::exchange(samples, 0));
    }
};

/// Where a run has got to. The order of samples and all random numbers follow from seed and step.
struct RunState {
    std::uint64_t seed = 0;
    Index samples = 0;  // in the training set
    Index batch = 0;
    std::uint64_t classes = 0;  // from fingerprint_run()
    Index step = 0;
    Index seen = 0;
    double seconds = 0;
    LossSum in_epoch{};
    LossSum since_log_row{};
    Log log{};
    std::map<std::string, double> parts_since_log_row{};  // the sums of the loss's parts
};

struct Checkpoint {
    RunState run;
    Records optimizer;  // with the parameters, so that one atomic write saves everything
};

std::string encode_checkpoint(const Checkpoint& checkpoint);

/// Reads any version. Version 1 did not name its arrays, so they take the names of the layers'.
/// `path` is for messages.
Checkpoint decode_checkpoint(std::string_view bytes, const std::string& path, const Layers& layers);

/// Reads what follows the header of a version 1 state file. Nothing if it is damaged.
std::optional<Checkpoint> decode_version1(std::string_view bytes, const Layers& layers);

}  // namespace dusknet
