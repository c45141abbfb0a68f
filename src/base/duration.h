#pragma once

#include <string>

namespace dusknet {

/// "45 s", "3 min 20 s", "2 h 5 min", "12 days"
std::string describe_duration(double seconds);

}  // namespace dusknet
