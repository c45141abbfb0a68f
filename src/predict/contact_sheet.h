#pragma once

#include <span>
#include <string>

#include "compute/shape.h"

namespace dusknet {

/// Saves network inputs of 1 to 4 channels side by side, enlarged if they are small. Each has a
/// caption below it, unless there are no captions.
void save_contact_sheet(const std::string& path, const Shape& input, std::span<const float> inputs,
                        std::span<const std::string> captions);

}  // namespace dusknet
