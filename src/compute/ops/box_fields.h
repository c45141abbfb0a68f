#pragma once

#include <cmath>

#include "compute/buffer.h"
#include "compute/launch/portable.h"

namespace dusknet {

/// The layout of one predicted box. At each pixel, a detector's output has a run of channels for
/// each anchor: the box's centre within the grid cell (x, y), its size relative to the anchor
/// (width, height), its objectness, and a score for each class. The constants are offsets in that
/// run.
struct BoxFields {
    static constexpr Index centre = 0;
    static constexpr Index size = 2;
    static constexpr Index objectness = 4;
    static constexpr Index first_class = 5;

    /// Which fields still need a logistic or softmax to bring them between 0 and 1.
    enum class Squash {
        none,      // the layer before has taken the logistic of every field
        logistic,  // of the centre, the objectness and the classes
        softmax,   // the same, but the classes get a softmax
        box_only   // the same, but the classes stay as they are
    };

    Index classes;
    Squash squash;
    float centre_scale = 1;  // spreads centres about the middle of the cell

    constexpr Index count() const {
        return first_class + classes;
    }

    /// The softmax of one box's class scores.
    DUSKNET_PORTABLE void take_softmax(const float* in, float* out) const {
        float greatest = in[0];
        for (Index i = 1; i < classes; ++i) {
            greatest = in[i] > greatest ? in[i] : greatest;
        }
        float sum = 0;
        for (Index i = 0; i < classes; ++i) {
            out[i] = std::exp(in[i] - greatest);
            sum += out[i];
        }
        for (Index i = 0; i < classes; ++i) {
            out[i] /= sum;
        }
    }
};

/// Turns the raw fields of `boxes` boxes into probabilities, and into centres measured in grid
/// cells. Sizes are copied unchanged.
void squash_boxes(const BoxFields& fields, Index boxes, Span x, Span y);

}  // namespace dusknet
