#pragma once

// The epilogue of the int8 kernels. It rounds after each operation and fuses none, so that every
// instruction set gives the same bytes. Only curved activations, such as swish, may differ.

#include <cstdint>

#include "compute/cpu/simd/channels.h"

namespace dusknet::cpu {

/// The 32-bit sums of a panel have rows of this length.
constexpr Index sums_stride = 64;

/// y = final_activation(activation(sum * factor + shift) + residual). If y holds bytes, that is
/// multiplied by output_factor, rounded to the nearest integer, and moved by the zero point.
struct Requantization {
    const float* factors = nullptr;  // for each channel, padded to whole panels
    const float* shifts = nullptr;
    Activation activation = Activation::linear;

    const float* residual_floats = nullptr;  // at most one of these
    const std::uint8_t* residual_bytes = nullptr;
    std::int32_t residual_zero_point = 0;
    float residual_scale = 1;
    Activation final_activation = Activation::linear;

    float* floats = nullptr;  // one of these
    std::uint8_t* bytes = nullptr;
    float output_factor = 1;
    std::int32_t zero_point = 0;
};

/// `sums` starts with the block's first row and column.
void requantize(const Block& block, const std::int32_t* sums, const Requantization& to);

/// Values that take the place of sum * factor + shift.
struct FlatSource {
    const float* floats;  // one of these
    const std::uint8_t* bytes;
    std::int32_t zero_point;
    float scale;
};

void requantize_flat(Range values, const FlatSource& from, const Requantization& to);

}  // namespace dusknet::cpu
