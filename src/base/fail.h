#pragma once

// Apart from error.h because nvcc cannot compile fmt.
#include <fmt/format.h>

#include <utility>

#include "base/error.h"

namespace dusknet {

/// Throws an Error with a formatted message.
template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
    throw Error(fmt::format(message, std::forward<Arguments>(arguments)...));
}

}  // namespace dusknet
