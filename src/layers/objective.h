#pragma once

#include <memory>

#include <functional>

#include "compute/convolution.h"
#include "layers/losses/loss.h"

namespace dusknet {

/// Something that a network is trained and judged on. A layer that can end a network has one.
struct Objective {
    /// What it takes from a data set.
    TargetSpec targets;

    /// Null if it can be measured but not trained, because of a fault in a key.
    std::shared_ptr<const Loss> loss{};

    /// The layers whose outputs the loss reads. For [softmax] that is the layer before it, because
    /// cross-entropy is cheaper and more exact from there.
    std::vector<Index> sources{};

    /// More that it reads in training alone, such as the earlier predictions of a [detr].
    std::vector<Index> training_sources{};

    /// Those of the sources that a task decodes along with its layer's output, such as prototypes.
    std::vector<Index> companions{};

    /// Multiplies the gradient but not the reported loss, as in Darknet.
    float scale = 1;

    /// Whether it counts in training although its layer is not the last.
    bool is_auxiliary = false;

    /// Whether it counts wherever it is, and in place of the last layer, as each of a detector's
    /// does.
    bool is_head = false;

    /// Where fitting finds the classes among the channels that the layer reads. There are `groups`
    /// of channels, each with `leading` ones that are the same for any classes, then one for each
    /// class, and then `trailing` ones that are the same again.
    struct ClassChannels {
        Index groups = 1;
        Index leading = 0;
        std::string_view key{};  // the layer's own for the number of classes, if it has one
        Index trailing = 0;
    };
    ClassChannels class_channels{};

    /// Settles the keys of [net] whose meaning depends on the targets, if the last objective has
    /// this.
    std::function<void(Section& net, DataSpec& spec)> adapt_data{};

    std::vector<Index> sources_in(Mode mode) const {
        std::vector<Index> all = sources;
        if (mode == Mode::training) {
            all.insert(all.end(), training_sources.begin(), training_sources.end());
        }
        return all;
    }

    /// The objective of a loss on the outputs of layer `source`, which have that shape.
    static Objective of(std::shared_ptr<const Loss> loss, Index source, const Shape& outputs) {
        return {{loss->target_kind(), outputs, outputs.size()}, std::move(loss), {source}};
    }
};

}  // namespace dusknet
