#pragma once

// Weights give right results only on inputs that are prepared as they were in training. So the cfg
// that is saved with them says how that was, and a cfg that says otherwise gives way.

#include <array>

#include "base/warn.h"
#include "cfg/cfg.h"

namespace dusknet {

/// A key of [net] that weights must be run with as they were trained with it.
struct InputKey {
    enum class Kind { size, framing, sampling, normalization, target };

    std::string_view name;
    Kind kind;

    /// Whether it says how an image becomes an input. ONNX metadata has such keys too.
    bool is_preprocessing() const {
        return kind != Kind::size && kind != Kind::target;
    }
};

constexpr std::array<InputKey, 15> input_keys{{{"width", InputKey::Kind::size},
                                               {"height", InputKey::Kind::size},
                                               {"channels", InputKey::Kind::size},
                                               {"inputs", InputKey::Kind::size},
                                               {"time_steps", InputKey::Kind::size},
                                               {"resize", InputKey::Kind::framing},
                                               {"letter_box", InputKey::Kind::size},
                                               {"crop_fraction", InputKey::Kind::sampling},
                                               {"crop_rounding", InputKey::Kind::sampling},
                                               {"antialias", InputKey::Kind::sampling},
                                               {"levels", InputKey::Kind::sampling},
                                               {"bgr", InputKey::Kind::normalization},
                                               {"mean", InputKey::Kind::normalization},
                                               {"std", InputKey::Kind::normalization},
                                               {"target", InputKey::Kind::target}}};

/// Whether the key is one of the input_keys.
bool shapes_the_input(std::string_view key);

/// The cfg's text, after a comment that lists the input's keys which did not come from its file.
std::string text_to_save(const Cfg& cfg);

/// A cfg that was saved with some weights. Both parts are empty if there is none.
struct SavedCfg {
    std::string path{};
    std::string text{};
    bool is_of_model_file = false;

    /// Gives a cfg of the same layers the input of this one, and says so. Keys that are overridden
    /// stay. Beside Darknet's weights, so does the input's size if training took it from a cfg,
    /// since people edit that to run a network at another size. The cfg also gets any normalization
    /// that the run restored. Returns whether anything has changed.
    bool give_input_to(Cfg& cfg, const Warn& note = ignore_warning) const;
};

}  // namespace dusknet
