#pragma once

#include "base/warn.h"
#include "spec/data_spec.h"

namespace dusknet {

struct ClassNames {
    std::string path;                // of their file, if they have one
    std::vector<std::string> names;  // at least one for each class, or none

    /// A class without a name goes by its number.
    std::string of(Index output) const {
        return names.empty() ? std::to_string(output) : names[output];
    }
};

/// A file's lines, without the blank ones.
std::vector<std::string> read_names(const std::string& path);

/// Takes the lines of the file at `path`. Throws unless they name every class, and warns of spare
/// names and of blank lines between names.
ClassNames parse_class_names(std::vector<std::string> lines, const std::string& path,
                             const DataSpec& spec, const Warn& warn);

ClassNames read_class_names(const std::string& path, const DataSpec& spec, const Warn& warn);

/// Where each of `own` is among `names`, or -1. Case, Unicode form and no-break spaces matter only
/// if they tell two of `names` apart.
/// COCO's older spellings, such as "motorbike", match its newer ones.
std::vector<Index> find_classes(const std::vector<std::string>& own,
                                const std::vector<std::string>& names);

/// The classes in a list such as "person,car" or "0,2", or the one whose name is the whole list.
/// A name comes before a number. Throws if any is neither.
std::vector<Index> choose_classes(const std::string& list, const ClassNames& names, Index classes);

/// Throws if `given` holds the `own` classes of `source` in another order, which would swap them.
void require_same_order(const ClassNames& given, const std::vector<std::string>& own,
                        std::string_view source);

void write_class_names(const ClassNames& names, Index classes, const std::string& path);

}  // namespace dusknet
