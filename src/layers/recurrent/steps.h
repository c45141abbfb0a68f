#pragma once

#include "layers/layer.h"

namespace dusknet {

/// Some time steps of a pass.
struct Steps {
    Index samples;
    Index first;
    Index count;

    Index rows() const {
        return count * samples;
    }

    /// One step of the same pass.
    Steps at(Index step) const {
        return {samples, step, 1};
    }

    Steps next() const {
        return {samples, first + 1, count};
    }
};

/// A tensor of [step][sample][channel], in which each step is a matrix without gaps.
struct StepTensor {
    Span values;
    Index channels = 0;

    /// With room for these steps, from forward() to backward().
    void plan(const Steps& steps, Index width, TensorRequests& tensors) {
        channels = width;
        tensors.save_for_backward(values, steps.rows() * channels);
    }

    Span operator[](const Steps& steps) const {
        return values.part(steps.first * steps.samples * channels, steps.rows() * channels);
    }
};

}  // namespace dusknet
