#pragma once

// What the tests need of the system, and that differs between systems.

#include <optional>
#include <string>

#include "base/index.h"

namespace dusknet {

#ifdef _WIN32
constexpr bool is_windows = true;
#else
constexpr bool is_windows = false;
#endif

/// For `kill`. Wine turns INT into Ctrl-C.
constexpr const char* stop_signal = is_windows ? "INT" : "TERM";

/// Runs a file of commands in a POSIX shell, and returns its exit status.
int run_script(const std::string& path);

/// With no value, it is removed.
void set_variable(const std::string& name, const std::optional<std::string>& value);

Index heap_bytes_in_use();

// Address space, whose pages can be used only while they are open. Closing keeps what they hold,
// and discarding does not.
void* reserve_pages(Index bytes);
void open_pages(void* start, Index bytes);
void close_pages(void* start, Index bytes);
void discard_pages(void* start, Index bytes);
void release_pages(void* start, Index bytes);

}  // namespace dusknet
