#pragma once

#include <stdexcept>

namespace dusknet {

/// What the caller has asked for is wrong, whatever the files hold. A command then exits with
/// status 2, and the C API gives DUSKNET_BAD_ARGUMENT.
struct UsageError : std::invalid_argument {
    using std::invalid_argument::invalid_argument;
};

}  // namespace dusknet
