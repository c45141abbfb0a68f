#pragma once

#include "support/testing.h"

namespace dusknet {

/// Checks layers, written as cfg_of() takes them, against their plain twins: outputs in inference;
/// and in training the loss, the rolling statistics, and the gradients by finite differences.
/// It does so on every device and instruction set, with the fused plan and the unfused one.
///
/// The layers follow a layer 0 that scales and shifts each channel, whose gradients show whether
/// theirs reach their input. A [cost] is added unless they end with a loss or with a detector's
/// head, which is checked in inference only.
void check_layers(const Shape& input, const std::string& layers, Index batch = 3);

/// Put before the layers, this gives the input's width to [net] as time_steps.
inline const std::string with_time_steps = "time_steps ";

/// The same on one device, returning the first difference.
testing::AssertionResult layers_agree_on(Device& device, const Shape& input,
                                         const std::string& layers);

}  // namespace dusknet
