#pragma once

// The ways in which a data set may lie on disk. Each has a file here, and a line in registry.cpp.

#include "data/data_set.h"

namespace dusknet {

struct DataRequest {
    const std::string& path;
    const DataSpec& spec;
    const DataOptions& options;
    bool for_training;  // or else only the validation samples are wanted
};

struct DataFormat {
    /// Completes the sentence "A data set is ...", for a path that is in no format.
    std::string_view description;

    /// Gives nothing if the path is not of this format, and throws if it is but has a fault.
    std::optional<DataSet> (*load)(const DataRequest& request);

    /// Formats with boxes are tried for detectors, and the others for all other networks.
    bool has_boxes = false;

    /// Whether it can settle the input's size, for a cfg that gives none.
    bool sizes_input = false;
};

/// Loads with the first format that knows the path. Throws, listing the formats, if none does.
DataSet load_any_format(const DataRequest& request);

/// Throws unless there is an output for each of the data's `classes`, naming the key to change.
void require_classes(const DataRequest& request, Index classes);

}  // namespace dusknet
