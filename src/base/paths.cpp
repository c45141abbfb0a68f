#include "base/paths.h"

#include <filesystem>

#include "base/lists.h"
#include "base/system/disk.h"
#include "base/text.h"

namespace dusknet {
namespace {

using Path = std::filesystem::path;

constexpr bool is_like_windows = Path::preferred_separator == '\\';

/// As in //server/share, which MinGW takes for a path from the top of a drive.
bool is_on_server(std::string_view path) {
    return is_like_windows && with_forward_slashes(std::string(path.substr(0, 2))) == "//";
}

// With plain chars, Windows would take the text to be in its own code page.
Path parsed(std::string_view path) {
    return std::u8string(path.begin(), path.end());
}

std::string text_of(const Path& path) {
    const std::u8string text = path.u8string();
    return with_forward_slashes({text.begin(), text.end()});
}

}  // namespace

std::string folder_of(const std::string& path) {
    return text_of(parsed(path).parent_path());
}

std::string_view file_name_of(std::string_view path) {
    return path.substr(path.find_last_of(is_like_windows ? "/\\" : "/") + 1);
}

std::string stem_of(const std::string& path) {
    return text_of(parsed(path).stem());
}

std::string extension_of(const std::string& path) {
    return text_of(parsed(path).extension());
}

bool has_extension(const std::string& path, std::initializer_list<std::string_view> extensions) {
    return contains(extensions, lower_case(extension_of(path)));
}

std::string with_extension(const std::string& path, const std::string& extension) {
    return text_of(parsed(path).replace_extension(parsed(extension)));
}

bool has_root(const std::string& path) {
    return parsed(path).has_root_path();
}

std::string without_root(const std::string& path) {
    return text_of(parsed(path).relative_path());
}

std::string path_in(const std::string& folder, std::string_view name) {
    return text_of(is_on_server(name) ? parsed(name) : parsed(folder) / parsed(name));
}

std::string tidy_path(const std::string& path) {
    const std::string tidy = text_of(parsed(path).lexically_normal());
    return is_on_server(path) && !is_on_server(tidy) ? '/' + tidy : tidy;
}

std::string relative_path(const std::string& path, const std::string& folder) {
    return text_of(
        parsed(path).lexically_normal().lexically_relative(parsed(folder).lexically_normal()));
}

std::string join_path(const std::string& folder, const std::string& name) {
    const std::string joined = path_in(folder, name);
    // "cfg/../data" reads better as "data", but through a symbolic link they are different places.
    const std::string tidied = tidy_path(joined);
    return tidied == joined || is_same_file(joined, tidied) ? tidied : joined;
}

std::string full_path(const std::string& path) {
    const std::string whole = absolute_path(path);
    if (std::string real = real_path(whole); !real.empty()) {
        return real;
    }
    const std::string folder = folder_of(whole);
    return folder == whole ? whole : tidy_path(path_in(full_path(folder), file_name_of(whole)));
}

std::string path_from(const std::string& folder, const std::string& path) {
    const std::string target = full_path(path);
    const std::string start = full_path(folder);
    const std::string relative = relative_path(target, start);
    const bool leaves_server =
        (is_on_server(target) || is_on_server(start)) && relative.starts_with("..");
    return relative.empty() || leaves_server ? target : relative;
}

}  // namespace dusknet
