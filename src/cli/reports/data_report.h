#pragma once

// What `train` and `preview` say of the data that they have found.

#include "data/data_set.h"

namespace dusknet::cli {

/// A line for each split, with its size and its source.
std::string describe_splits(const DataSet& data);

/// A line with the classes' names and how many training samples each has, or nothing if there are
/// no classes. A long list is cut short.
std::string describe_classes(const DataSet& data, Index classes);

/// A table with every class's count in each split.
std::string tabulate_classes(const DataSet& data, Index classes);

}  // namespace dusknet::cli
