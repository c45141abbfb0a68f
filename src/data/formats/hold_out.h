#pragma once

// The tenth of its images that a set with no validation split keeps out of training.

#include "data/formats/format.h"

namespace dusknet {

/// Only the image's name decides, so it stays on its side when others are added or removed.
bool is_held_out(std::string_view name);

/// For Samples::source.
std::string describe_held_out(const std::string& source);

/// Says so if validation by itself takes only that tenth.
void warn_of_taking_a_tenth(const DataRequest& request);

}  // namespace dusknet
