#pragma once

#include <functional>
#include <string>

namespace dusknet {

/// The library never prints, so its caller gives one of these to hear of warnings.
using Warn = std::function<void(const std::string& message)>;

inline void ignore_warning(const std::string& /*message*/) {}

}  // namespace dusknet
