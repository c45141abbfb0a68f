#pragma once

// Which of the model's classes each of a data set's is.

#include <unordered_map>

#include "data/formats/set_files.h"
#include "tasks/detect/training/formats/box_set.h"

namespace dusknet {

/// Past this, a number in a label is no class.
constexpr Index most_box_classes = 1'000'000;

struct ClassMatch {
    ClassNames names;            // the given ones, or else the data's, or none
    Index count = 0;             // of the model's classes, once it is fitted
    std::vector<Index> numbers;  // the model's class for each of the data's that has a box
};

/// By name if both have names, and otherwise by number. Throws if they do not suit each other.
ClassMatch match_classes(const BoxSet& set, const DataRequest& request);

/// Numbers classes by their names, in the order in which they first come.
class ClassNumbers {
public:
    explicit ClassNumbers(std::vector<std::string> names = {});

    /// Takes a normal name. A new one gets the next number.
    Index of(const std::string& name);

    const std::vector<std::string>& names() const {
        return names_;
    }

private:
    std::vector<std::string> names_;
    std::unordered_map<std::string, Index> numbers_;
};

/// Whether the training split's labels must be read: for training, or to learn the classes' names.
bool needs_every_class(const DataRequest& request);

/// Throws because the network has other classes than the data. `fact` is as "obj.data has
/// classes=3".
[[noreturn]] void fail_as_other_classes(const std::string& fact, const DataRequest& request);

}  // namespace dusknet
