#pragma once

namespace dusknet {

enum class Shell { posix, windows };

/// The kind that users of this system type into.
Shell usual_shell();

}  // namespace dusknet
