#pragma once

#include "spec/data_spec.h"

namespace dusknet {

/// The size of the input over a run. With `start_scale` it first grows to the usual one, which is
/// progressive resizing. With a detector's `random` key, it then changes every ten steps.
struct InputSizes {
    Shape usual;
    Augmentation keys;
    Index steps;
    std::uint64_t seed;

    /// The size at update number `step`, which counts from 1.
    Shape at(Index step) const;

    Shape largest() const;

    /// How many steps the input takes to grow to the usual size.
    Index growing_steps() const;

    /// The sizes that `start_scale` passes through, and those that `random` draws from. Each list
    /// begins with its smallest.
    std::vector<Shape> growing() const;
    std::vector<Shape> random() const;

private:
    Shape scaled(float factor) const;
    Shape grown(float progress) const;
};

}  // namespace dusknet
