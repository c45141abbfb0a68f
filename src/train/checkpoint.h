#pragma once

// The .state file, from which a run goes on exactly. docs/training.md gives its layout.

#include <utility>

#include "train/optim/optimizer.h"
#include "train/report/log.h"

namespace dusknet {

struct LossTally {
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
    std::uint64_t classes = 0;  // a checksum
    Index step = 0;
    Index seen = 0;
    double seconds = 0;
    LossTally in_epoch{};
    LossTally since_log_row{};
    std::vector<LogRow> log{};
};

/// It holds the parameters too, so that one atomic write saves it all.
struct Checkpoint {
    RunState run;
    OptimizerState optimizer;
};

std::string encode_checkpoint(const Checkpoint& checkpoint);

/// `path` is for messages.
Checkpoint decode_checkpoint(std::string_view bytes, const std::string& path);

}  // namespace dusknet
