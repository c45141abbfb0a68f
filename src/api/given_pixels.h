#pragma once

// Pixels that a caller of the C API holds in memory.

#include "image/image.h"
#include "include/dusknet.h"
#include "spec/data_spec.h"

namespace dusknet {

/// For a network with this input. Bytes are not copied. Alpha is dropped unless the network takes
/// it.
Image image_of(const dusknet_image& given, const InputSpec& input);

/// For people to look at, as load_picture() gives.
Image picture_of(const dusknet_image& given);

}  // namespace dusknet
