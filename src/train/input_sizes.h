#pragma once

#include "spec/data_spec.h"

namespace dusknet {

/// The size of the input over a run. With a detector's `random` key, it changes every ten steps.
struct InputSizes {
    Shape usual;
    SceneAugmentation keys;
    Index steps;
    std::uint64_t seed;

    /// The size at update number `step`, which counts from 1.
    Shape at(Index step) const;

    Shape largest() const;

    /// Every size that can come up, from the smallest.
    std::vector<Shape> all() const;

private:
    Shape scaled(float factor) const;
};

}  // namespace dusknet
