#pragma once

// Finding the splits and the classes in a tree of folders, as people and zip files lay them out.

#include "data/formats/format.h"

namespace dusknet {

/// A folder that holds a folder of images for each class.
struct SplitFolder {
    std::string path;
    std::vector<std::string> classes;  // the names of its folders that have images
};

struct FolderSplits {
    std::string root;  // the request's path, or the folder within it that a zip file added
    std::optional<SplitFolder> train{};
    std::optional<SplitFolder> valid{};
};

/// Warns of all that it leaves out. Throws if the folders can be read in two ways. A folder that
/// bears one of the request's names is always taken for that class.
FolderSplits find_splits(const DataRequest& request);

}  // namespace dusknet
