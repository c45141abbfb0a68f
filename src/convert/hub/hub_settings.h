#pragma once

// The environment variables of the hub's own client, read as that reads them, so that both find the
// same cache and token.

#include <string>

namespace dusknet {

/// Without a final slash.
std::string hub_endpoint();

std::string hub_cache_folder();

/// Empty if there is none.
std::string hub_token();

/// The name of the variable that forbids downloads, or nothing if they are allowed.
std::string hub_offline_variable();

}  // namespace dusknet
