#pragma once

#include <string>
#include <string_view>

namespace dusknet {

/// Writes the whole file or, on any failure, leaves what was there before.
void write_file(const std::string& path, std::string_view bytes);

/// Removes what writes to `path` left behind because their process was killed.
void remove_unfinished_writes(const std::string& path);

/// Creates the folder if it is missing, and checks that files can be written in it.
void prepare_output_folder(const std::string& folder);

}  // namespace dusknet
