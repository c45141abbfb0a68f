#pragma once

// A call's options are "KEY=VALUE" strings.

#include "jobs/options.h"

namespace dusknet {

/// The list ends with a null, or is null.
std::vector<std::string> copy_options(const char* const* list);

/// In lower case.
std::string key_of(std::string_view given);

/// Sets those that are among the options, and returns the rest.
std::vector<std::string> set_options(const OptionList& options,
                                     const std::vector<std::string>& given);

}  // namespace dusknet
