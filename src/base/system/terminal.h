#pragma once

// How a program meets its user. The library has no use for these.

#include <string>
#include <vector>

#include "base/index.h"

namespace dusknet {

/// Makes the standard streams pass UTF-8 unchanged, and gives the program's name and arguments in
/// that too. Call it first in main().
std::vector<std::string> start_program(int argc, char** argv);

/// Whether stderr is a terminal, on which a line can be drawn again.
bool is_terminal();

/// Or 0 if that is unknown.
Index terminal_width();

/// While this is on, Ctrl-C and the system's other requests to stop are only noted.
void catch_stop_requests(bool is_on);
bool has_stop_request();

}  // namespace dusknet
