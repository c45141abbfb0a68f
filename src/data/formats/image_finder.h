#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/index.h"

namespace dusknet {

/// Finds images by their names, wherever in the set they lie.
class ImageFinder {
public:
    explicit ImageFinder(const std::vector<std::string>& images);

    bool has(const std::string& stem) const {
        return by_stem_.contains(stem);
    }

    /// The image with this stem whose path is most like `hint`. Empty if there is none, and an
    /// error if two are alike. If the set has images in a folder of the name `parent`, only those
    /// count.
    std::string find(const std::string& stem, const std::string& hint,
                     const std::string& parent = "") const;

    /// The image that a file of labels means by a path. If there is none, it is where that leads
    /// from the file's folder. `subset` is a folder that may lie between them.
    std::string find_named_in(const std::string& labels, std::string written,
                              const std::string& subset = "") const;

private:
    /// The images of one stem. Frames of many videos may be thousands.
    struct Namesakes {
        std::vector<std::string> paths;

        /// If they are many: for each name in their paths, the places of those that have it.
        std::map<std::string, std::vector<Index>, std::less<>> by_part;

        /// All of a few, or else those that share the rarest names with `hint`.
        std::vector<std::string> most_like(const std::string& hint) const;
    };

    std::unordered_map<std::string, Namesakes> by_stem_;
    std::unordered_set<std::string> parents_;
};

}  // namespace dusknet
