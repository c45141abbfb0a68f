#pragma once

// The micro-kernels of depthwise convolution, for one line of outputs. They do so little arithmetic
// that a padded copy of the input would double their time, so they read it in place,
// through a table of pointers.

#include <span>

#include "compute/cpu/simd/destination.h"
#include "compute/cpu/simd/patches.h"

namespace dusknet::cpu {

/// A pixel of the window.
struct WindowCell {
    Index y;
    Index x;
};

struct DepthwiseLine {
    const float* source;
    Patches patches;

    /// The window, as runs of neighbouring pixels. Each value that a run loads serves several
    /// outputs. Weights have a row of channels for each pixel of each run.
    std::span<const WindowCell> runs;
    Index run_length;
    Index weight_stride;

    const float* zeros;  // one pixel of them, which is read in place of the padding
    float* scratch;
};

/// In floats, for a window of so many runs.
constexpr Index depthwise_scratch_size(Index runs) {
    return 48 * runs;
}

/// Whether there is a kernel for runs of this length. There always is for 1.
constexpr bool has_depthwise_kernel(Index run_length, Index stride) {
    return run_length == 1 || ((run_length == 3 || run_length == 5) && stride <= 2);
}

/// Output i goes `i * target_step` floats into `target`.
void correlate_depthwise(const DepthwiseLine& line, const float* weights, const Destination& target,
                         Index target_step);

void add_depthwise_gradient(const DepthwiseLine& line, const float* dy, float* weight_gradient);

}  // namespace dusknet::cpu
