#pragma once

#include "data/samples.h"
#include "network/model.h"

namespace dusknet {

constexpr Index most_calibration_samples = 200;

/// Watches a float model on some of the samples. Returns a coding for each tensor, and weights for
/// each layer that can be quantized. A detector's heads are not among those: boxes and scores that
/// share one scale are a known way to lose all detections.
Quantization calibrate(Model& model, const Samples& samples);

}  // namespace dusknet
