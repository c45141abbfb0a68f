#pragma once

// Darknet's .data files, and the lists of images that they name.

#include <optional>
#include <string>
#include <vector>

#include "base/index.h"

namespace dusknet {

/// A .data file. Its paths have been through find_from(), and are empty where a key is absent.
struct DarknetData {
    std::string path;
    std::optional<Index> classes;
    std::string train;      // a list of images
    std::string valid;      // the same
    std::string difficult;  // the same: for each of `valid`, the image whose boxes are not counted
    std::string names;      // the classes' names, to show
    std::string labels;     // the classes' names, as a classifier's paths hold them
    std::string backup;     // the folder for weights
    std::optional<Index> top;
    std::vector<std::string> warnings;

    /// The file of names to show, if there is one.
    const std::string& shown_names() const {
        return names.empty() ? labels : names;
    }
};

/// Whether a file is named as a .data file is, or has the main keys of one.
bool is_darknet_data(const std::string& path);

DarknetData read_darknet_data(const std::string& path);

/// The paths in a list file, each through find_from(). Throws if there are none.
std::vector<std::string> read_path_list(const std::string& path);

/// Where a path that is written in `file` leads. It is tried from the working folder, as in
/// Darknet, and then from the file's; then both again with Windows' backslashes turned. Last, its
/// first folders are dropped, since sets get moved and CVAT starts its paths with "data/". If
/// nothing is found, it is returned as written.
std::string find_from(const std::string& file, const std::string& written);

}  // namespace dusknet
