#pragma once

#include <string>
#include <vector>

#include "cfg/section.h"
#include "compute/device.h"
#include "compute/shape.h"
#include "compute/update_rule.h"
#include "data/image/resize.h"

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

/// The keys that change training samples at random. The defaults change nothing.
struct Augmentation {
    std::optional<Bounds<Index>> crop{};  // of the short side, before the input is cut from it
    float aspect = 1;
    float angle = 0;  // in degrees
    Index shift = 0;  // in pixels
    bool flip = false;
    float hue = 0;
    float saturation = 1;
    float exposure = 1;
    Index cutout = 0;  // the square's side
    bool mixup = false;
    float label_smoothing = 0;

    bool moves_pixels() const {
        return crop || aspect != 1 || angle != 0 || shift != 0 || flip;
    }

    bool changes_colours() const {
        return hue != 0 || saturation != 1 || exposure != 1;
    }

    bool distorts() const {
        return moves_pixels() || changes_colours() || cutout > 0;
    }
};

/// The [net] section.
struct NetOptions {
    Shape input;
    Index batch;  // the samples in a step: a whole number of passes
    Index subdivisions;
    Index max_batches;
    Index epochs;  // if not 0, it stands in for max_batches
    UpdateRule update;
    RateOptions rate;
    Augmentation augmentation;
    bool target_is_input;
    std::optional<Index> cache_bytes;
    Resize resize;
    Precision precision;
    std::string data;
    std::string names;

    /// The samples in a pass through the network.
    Index pass_batch() const {
        return batch / subdivisions;
    }

    /// The steps of a run on that many samples.
    Index steps_for(Index samples) const {
        return epochs > 0 ? epochs * divide_up(samples, batch) : max_batches;
    }
};

/// Paths in the section start from `folder`.
NetOptions read_net_options(Section& net, const std::string& folder);

}  // namespace dusknet
