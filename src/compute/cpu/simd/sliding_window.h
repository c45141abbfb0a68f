#pragma once

// Depthwise convolution with a 3x3 window, for tensors of few channels.
//
// The kernel takes one vector of channels at a time, and slides the window along two lines at once.
// The weights stay in registers, and so do the sums of the windows that overlap the current column.
// It reads only part of each pixel, so in a wide tensor the caches serve it badly.

#include "compute/cpu/simd/destination.h"
#include "compute/cpu/simd/patches.h"

namespace dusknet::cpu {

constexpr Index sliding_side = 3;
constexpr Index sliding_lines = 2;

struct SlidingWindow {
    const float* source;
    Patches patches;     // of the first line, with a stride of 1 or 2, which the lines have too
    const float* zeros;  // a row of the source's size, which is read in place of the padding

    const float* weights;  // [y][x][weight_stride], readable to a whole number of vectors
    Index weight_stride;

    Destination target;  // at the first line's first output
    Index target_step;
    Index target_line_stride;  // 0 if there is only one line
};

/// The kernel keeps its epilogue in registers too, and so takes only the usual ones.
inline bool can_slide_into(const Destination& target) {
    const RawEpilogue& epilogue = target.epilogue;
    return target.alpha == 1 && target.beta == 0 && epilogue.residual == nullptr &&
           (is_rectifier(epilogue.activation) || epilogue.activation == Activation::relu6) &&
           epilogue.final_activation == Activation::linear;
}

void slide_depthwise(const SlidingWindow& window);

}  // namespace dusknet::cpu
