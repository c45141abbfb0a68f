#pragma once

// This process and its surroundings.

#include <optional>
#include <string>
#include <thread>

#include "base/index.h"

namespace dusknet {

/// The running program's own file.
std::string program_path();

Index process_number();

/// Nothing if it is not set.
std::optional<std::string> find_variable(const std::string& name);

/// An environment variable, or empty if it is not set.
inline std::string environment_variable(const std::string& name) {
    return find_variable(name).value_or("");
}

/// The folder that "~" or "~USER" stands for, or the word itself if there is none.
std::string home_folder(const std::string& tilde);

/// Has each forked copy of the process call the function first.
void call_after_fork(void (*function)());

/// For a thread that has been told to end, from the destructor of a thread-local object. The thread
/// may outlive this call.
void dismiss(std::thread& thread);

}  // namespace dusknet
