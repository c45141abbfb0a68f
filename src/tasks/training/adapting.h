#pragma once

// How a task changes the settings of a run that is fitted, to suit its data.

#include "data/data_set.h"
#include "network/model.h"

namespace dusknet {

/// All that a task may set. A run that is resumed takes them from the cfg that it saved.
constexpr std::array<std::string_view, 10> adaptable_keys{
    "width",         "height",    "resize", "epochs",       "freeze", "freeze_normalization",
    "learning_rate", "head_rate", "mosaic", "learn_classes"};

struct AdaptingSetup {
    const Model& model;  // sized to the data's classes, and without weights
    Model& trained;      // that the run starts from, with its own classes
    const Samples& samples;

    /// Whether the user has given a key, which then stays.
    bool is_given(std::string_view key) const {
        return model.cfg().net.is_overridden(key);
    }
};

/// Keys of [net] that go together.
struct Adaptation {
    std::string reason;  // the end of a sentence that lists them
    std::vector<std::pair<std::string, std::string>> keys;
};

}  // namespace dusknet
