#pragma once

#include "data/formats/format.h"

namespace dusknet {

/// Reads a set of objects in any of the detectors' formats. Its targets are BoxLabels.
DataSet load_objects(const DataRequest& request);

/// Whether the path has images, and files in which their objects might be.
bool may_hold_objects(const std::string& path);

}  // namespace dusknet
