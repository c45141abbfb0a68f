#pragma once

// Weights give right results only on inputs that are prepared as they were in training. So the cfg
// that is saved with them says how that was, and a cfg that says otherwise gives way.

#include "base/warn.h"
#include "cfg/cfg.h"

namespace dusknet {

/// Whether weights that were trained with this key of [net] must also be run with it.
bool shapes_the_input(std::string_view key);

/// The cfg's text, after a comment that lists the input's keys which did not come from its file.
std::string text_to_save(const Cfg& cfg);

/// A cfg that was saved with some weights. Both parts are empty if there is none.
struct SavedCfg {
    std::string path{};
    std::string text{};

    /// The one that `train` has saved beside this file.
    static SavedCfg of_run(const std::string& weights);

    /// Gives a cfg of the same layers the input of this one, and says so. Keys that are overridden
    /// stay. So does the input's size if training took it from a cfg, since people edit that to
    /// run a network at another size. Returns whether anything has changed.
    bool give_input_to(Cfg& cfg, const Warn& note = ignore_warning) const;
};

}  // namespace dusknet
