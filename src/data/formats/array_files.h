#pragma once

// What the formats share that keep each split's inputs and targets in two files of a folder.

#include "base/array.h"
#include "data/formats/format.h"

namespace dusknet {

/// The path of a file in a folder, under any of the names that it may have been unpacked to.
std::optional<std::string> find_file(const std::string& folder, const std::string& name);

/// Like find_file(), but throws if there is none.
std::string require_file(const std::string& folder, const std::string& name);

struct FilePair {
    const char* inputs;
    const char* labels;
};

/// Nothing if the request's folder has none of the four files.
std::optional<DataSet> load_pairs(const DataRequest& request, FilePair train, FilePair valid,
                                  Array (*read)(const std::string&));

}  // namespace dusknet
