#pragma once

// How a task changes the settings of a run that is fitted, to suit its data.

#include "data/data_set.h"
#include "network/model.h"

namespace dusknet {

/// All that a task may set. A run that is resumed takes them from the cfg that it saved.
constexpr std::array<std::string_view, 13> adaptable_keys{
    "width",         "height",    "resize", "epochs",        "freeze", "freeze_normalization",
    "learning_rate", "head_rate", "mosaic", "learn_classes", "angle",  "min_area",
    "start_scale"};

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

/// The value that this share of the others lie below.
double value_at_share(std::vector<double> values, double share);

/// An input of the photos' usual proportions, in multiples of 32. Its area is that of a square of
/// `side`, kept within the bounds; but above the least, it is no larger than the usual photo.
Shape input_like_photos(const Samples& samples, Index channels, double side, Bounds<double> sides);

/// Starts the run on smaller inputs, unless it may end early, or its layers cannot take them.
std::vector<Adaptation> start_small(const AdaptingSetup& setup, float scale,
                                    const std::string& reason);

/// Chooses that input, unless the user has given a size or the layers are made for one. Then it
/// chooses as many epochs as show the network that many pixels, within the bounds.
std::vector<Adaptation> choose_size_and_length(const AdaptingSetup& setup, Shape input,
                                               const std::string& reason, Index pixels_in_run,
                                               Bounds<Index> epochs);

}  // namespace dusknet
