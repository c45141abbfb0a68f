#include "data/formats/darknet_data.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "cfg/cfg.h"
#include "data/formats/set_files.h"

namespace dusknet {

bool is_darknet_data(const std::string& path) {
    constexpr Index longest_start = 4096;
    const std::string start = is_file(path) ? lower_case(peek_text(path, longest_start)) : "";
    return has_extension(path, {".data"}) ||
           std::ranges::any_of(split(start, '\n'), [](std::string_view line) {
               const std::vector<std::string_view> sides = split(line, '=');
               return sides.size() > 1 &&
                      (sides[0] == "classes" || sides[0] == "train" || sides[0] == "valid");
           });
}

DarknetData read_darknet_data(const std::string& path) {
    Section keys = read_keys(path, "data");
    const auto count = [&](std::string_view key) {
        return keys.has(key) ? std::optional(keys.integer(key, 0)) : std::nullopt;
    };
    const auto place = [&](std::string_view key) {
        return find_from(path, keys.path(key, ""));
    };
    // These belong to commands that we lack, or to trees of classes.
    keys.ignore({"eval", "results", "map", "leaves", "tree", "test"});
    return {.path = path,
            .classes = count("classes"),
            .train = place("train"),
            .valid = place("valid"),
            .difficult = place("difficult"),
            .names = place("names"),
            .labels = place("labels"),
            .backup = place("backup"),
            .top = count("top"),
            .warnings = keys.warnings()};
}

std::vector<std::string> read_path_list(const std::string& path) {
    std::vector<std::string> paths;
    for_each_line(path, "list of images", [&](std::string_view line, Index /*number*/) {
        if (!line.empty()) {
            paths.push_back(find_from(path, std::string(line)));
        }
    });
    if (paths.empty()) {
        fail("{} lists no images; it needs the path of one on each line", path);
    }
    return paths;
}

std::string find_from(const std::string& file, const std::string& written) {
    if (written.empty() || is_file_or_folder(written)) {
        return with_forward_slashes(written);
    }
    std::string turned = written;
    std::replace(turned.begin(), turned.end(), '\\', '/');
    for (const std::string& path :
         {join_path(folder_of(file), written), turned, join_path(folder_of(file), turned)}) {
        if (is_file_or_folder(path)) {
            return path;
        }
    }
    for (std::string rest = turned; rest.find('/') != std::string::npos;) {
        rest.erase(0, rest.find('/') + 1);
        // A name alone, or one that has lost its split, could be that of another file.
        const bool is_same = turned == "data/" + rest ||
                             (rest.find('/') != std::string::npos &&
                              split_named_in(folder_of(rest)) == split_named_in(folder_of(turned)));
        if (std::string path = join_path(folder_of(file), rest); is_same && is_file(path)) {
            return path;
        }
    }
    return written;
}

}  // namespace dusknet
