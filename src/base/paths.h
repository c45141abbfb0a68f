#pragma once

// Paths as text. They are UTF-8, and those that come from here have forward slashes on any system.

#include <initializer_list>
#include <string>
#include <string_view>

namespace dusknet {

std::string folder_of(const std::string& path);
std::string_view file_name_of(std::string_view path);
std::string stem_of(const std::string& path);
std::string extension_of(const std::string& path);

/// Whether it has one of these, such as ".jpg", in any case.
bool has_extension(const std::string& path, std::initializer_list<std::string_view> extensions);

/// In place of any that it has.
std::string with_extension(const std::string& path, const std::string& extension);

/// Whether it begins with a slash or a drive.
bool has_root(const std::string& path);
std::string without_root(const std::string& path);

/// `name` inside `folder`, or `name` alone if it is absolute.
std::string path_in(const std::string& folder, std::string_view name);

/// Without "." and "..", as far as the text alone allows.
std::string tidy_path(const std::string& path);

/// How to get to `path` from a `folder` that it starts with.
std::string relative_path(const std::string& path, const std::string& folder);

// These look at the disk.

/// Like path_in(), but tidy if that leads to the same place.
std::string join_path(const std::string& folder, const std::string& name);

/// Like real_path(), but its end need not exist.
std::string full_path(const std::string& path);

/// How to get to `path` from any folder. On another drive, that is its full path.
std::string path_from(const std::string& folder, const std::string& path);

}  // namespace dusknet
