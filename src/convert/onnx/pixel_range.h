#pragma once

// An ONNX file does not say what range of pixels it takes, but its input's type or its first steps
// may show that.

#include "convert/onnx/reader.h"
#include "convert/source_model.h"

namespace dusknet {

/// Sets the `mean` and `std` that take pixels from between 0 and 1 to that range, if it is another.
void settle_pixel_range(const onnx::GraphInput& input, SourceModel& source);

}  // namespace dusknet
