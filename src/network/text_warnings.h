#pragma once

#include "network/architecture.h"

namespace dusknet {

/// For a model of text: a warning for each thing that would make its scores mislead.
std::vector<std::string> text_warnings(const Architecture& network);

}  // namespace dusknet
