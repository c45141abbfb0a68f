#pragma once

// Checksums that tell whether two data sets are the same. They are of content and not of paths,
// which may differ between machines.

#include "data/data_set.h"

namespace dusknet {

/// Of every input and target. `samples` may be null.
std::uint32_t fingerprint(const Samples* samples, const DataSpec& spec);

/// Of the classes' names, and of each training sample's class.
std::uint32_t fingerprint_classes(const DataSet& data);

}  // namespace dusknet
