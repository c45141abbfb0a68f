#pragma once

#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/index.h"
#include "base/paths.h"
#include "base/system/disk.h"

namespace dusknet {

constexpr Index no_size_limit = std::numeric_limits<Index>::max();

/// A file's first `limit` bytes, or all of a shorter one.
std::string read_file(const std::string& path, Index limit = no_size_limit);

/// Like read_file(), but decompressed if the file is gzipped.
std::string read_gzipped_or_plain(const std::string& path, Index limit);

/// A text file as UTF-8, whichever encoding decode_text() finds it in. Throws if it is not text, or
/// has more than `limit` bytes. `kind` names the file's role for errors.
std::string read_text(const std::string& path, std::string_view kind, Index limit = no_size_limit);

/// Like read_text(), for bytes in memory, which errors call `path`.
std::string require_text(std::string bytes, const std::string& path, std::string_view kind,
                         Index limit = no_size_limit);

/// A file's first `limit` bytes as UTF-8, for telling its format. The file need not be text.
std::string peek_text(const std::string& path, Index limit);

/// The limit for files that people write by hand, such as cfgs.
constexpr Index text_size_limit = Index{16} << 20;

/// A text file's trimmed lines, whatever their endings. `kind` names the file's role for errors.
std::vector<std::string> read_lines(const std::string& path, std::string_view kind);

/// Like read_lines(), for text in memory, which errors call `name`.
std::vector<std::string> split_lines(std::string_view text, const std::string& name,
                                     std::string_view kind);

/// Is given each line, and its number from 1.
using LineVisitor = std::function<void(std::string_view, Index)>;

/// Like read_lines(), for a file of any size.
void for_each_line(const std::string& path, std::string_view kind, const LineVisitor& visit);

/// A guess such as "an HTML page", for saying that a file is of the wrong kind.
std::string describe_content(std::string_view bytes);

/// Whether the bytes begin as text in UTF-8 or Windows-1252 does.
bool looks_like_text(std::string_view bytes);

/// Whether the bytes look like text, and none of them is zero.
bool is_plain_text(std::string_view bytes);

bool is_file(const std::string& path);
bool is_folder(const std::string& path);
bool is_file_or_folder(const std::string& path);
bool leads_nowhere(const std::string& path);

/// The names in a folder, sorted, without hidden ones.
std::vector<std::string> list_names(const std::string& folder);

/// All that is in a folder, in no order. Nothing if it cannot be listed.
std::vector<std::string> paths_in(const std::string& folder);

/// The files in and below a folder, sorted, without hidden files and folders.
std::vector<std::string> list_files(const std::string& folder);

}  // namespace dusknet
