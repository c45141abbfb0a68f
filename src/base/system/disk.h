#pragma once

// The file system. Paths are UTF-8, and those that come from here have forward slashes.
// A call that gives false or null has left the reason in errno.

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/index.h"

namespace dusknet {

using CFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Throws an Error such as "cannot read a.txt: No such file or directory".
[[noreturn]] void fail_with_errno(const char* action, const std::string& path);

struct FileInfo {
    enum class Kind { missing, file, folder, other };  // such as a pipe or a device

    Kind kind = Kind::missing;
    Index size = 0;      // of a file
    Index modified = 0;  // only for comparing
};

/// Of what the path leads to, through any links.
FileInfo info_of(const std::string& path);

bool is_link(const std::string& path);
bool is_same_file(const std::string& a, const std::string& b);

/// Absolute, with all links followed. Empty if nothing is there.
std::string real_path(const std::string& path);
std::string absolute_path(const std::string& path);

/// Turns backslashes, on a system that takes them to part folders.
std::string with_forward_slashes(std::string path);

/// Whether A.jpg and a.jpg are usually the same file.
bool file_names_ignore_case();

/// Its names in no order, without "." and "..".
std::optional<std::vector<std::string>> read_folder(const std::string& folder);

/// The modes are those of fopen().
CFile open_file(const std::string& path, const char* mode);

bool make_folder(const std::string& path);
bool remove_file(const std::string& path);

/// Replaces any file at `to`, in one step.
bool rename_file(const std::string& from, const std::string& to);

/// Waits until what has been written is on the disk.
bool flush_to_disk(const CFile& file);

/// Gives the open file at `path` the owner and permissions of `original`, if that exists. While it
/// `is_unfinished`, its owner may write it in any case.
void copy_permissions(const std::string& original, const std::string& path, const CFile& file,
                      bool is_unfinished);

/// Asks the system to bring a file into its cache, and does not wait for that.
void start_reading(const std::string& path);

}  // namespace dusknet
