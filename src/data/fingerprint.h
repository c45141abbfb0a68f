#pragma once

// Checksums that tell whether two data sets are the same. They are of content and not of paths,
// which may differ between machines.

#include "data/data_set.h"

namespace dusknet {

/// Covers every input and target. `samples` may be null.
std::uint32_t fingerprint(const Samples* samples, const DataSpec& spec);

/// Covers what must stay the same for a run to be resumed: the classes' names, each training
/// sample's class and, since tables are often edited, all of a table's training samples.
std::uint32_t fingerprint_run(const DataSet& data, const DataSpec& spec);

}  // namespace dusknet
