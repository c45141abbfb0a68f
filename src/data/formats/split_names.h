#pragma once

// The names that people give to the splits of a data set.

#include <optional>
#include <string>

namespace dusknet {

enum class SplitRole { training, validation, testing, unlabelled };

/// A file or folder whose name says that it is a split.
struct NamedSplit {
    std::string name;
    SplitRole role;
    bool is_plain;  // the name says nothing else, as in "test_set" but not in "test_tube"
};

std::optional<NamedSplit> as_split(const std::string& name);

}  // namespace dusknet
