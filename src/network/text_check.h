#pragma once

#include "network/architecture.h"

namespace dusknet {

/// For a model of text whose data is a text file: throws if it could see the bytes that it is to
/// predict, and warns if it has no past to go by.
void check_text_model(const Architecture& network, const std::string& data_path, const Warn& warn);

}  // namespace dusknet
