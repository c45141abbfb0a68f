#pragma once

// AVX2 has no instruction that adds products of bytes into 32 bits. It adds them in pairs into 16
// bits, which two large weights can overflow. So each filter gets a scale at which no such sum can
// overflow, whatever the inputs are, and then every CPU gives the exact result.
//
// Widening those sums costs as much as multiplying. So most layers are scaled for adding the pairs
// of four steps before they are widened, which costs about one of the weights' eight bits.

#include <cstdint>
#include <span>
#include <vector>

#include "compute/convolution.h"

namespace dusknet {

/// A kernel takes the depth in steps of this many values, which is two pairs.
constexpr Index step_values = 4;

constexpr Index most_summed_steps = 4;

/// Each output is scales[filter] * (values[filter] . input) + biases[filter].
struct QuantizedWeights {
    std::vector<std::int8_t> values;  // [filter][y][x][channel]
    std::vector<float> scales;
    std::vector<float> biases;
    Index summed_steps = 0;  // see safe_summed_steps()
};

/// Whether there are int8 kernels for the shape.
bool suits_int8(const ConvolutionShape& shape);

/// How many values of a window lie together in memory: a row of it, or with dilation a pixel.
/// Kernels pad each such run to whole steps.
Index run_length_of(const ConvolutionShape& shape);

/// How many steps of these weights can be added in 16 bits: most_summed_steps, 1, or 0 if not even
/// one pair is safe.
Index safe_summed_steps(const ConvolutionShape& shape, std::span<const std::int8_t> values);

/// `weights` are laid out like the result's. The biases are corrected for what rounding the weights
/// adds to each output, given the mean of each channel of the input.
QuantizedWeights quantize_weights(const ConvolutionShape& shape, std::span<const float> weights,
                                  std::span<const float> biases,
                                  std::span<const double> input_means);

}  // namespace dusknet
