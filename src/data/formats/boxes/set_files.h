#pragma once

// Finding one's way among the files of a detector's data set.

#include <unordered_map>
#include <unordered_set>

#include "data/formats/format.h"
#include "data/formats/split_names.h"

namespace dusknet {

/// The files in and below a folder, also through links, sorted by their kind.
struct SetFiles {
    std::vector<std::string> images;
    std::vector<std::string> xml;
    std::vector<std::string> json;

    explicit SetFiles(const std::string& folder);
};

/// What follows the last slash.
std::string_view file_name_of(std::string_view path);

/// The split that a relative path names. The innermost name wins, and a plain one before others.
std::optional<SplitRole> split_named_in(const std::string& path);

/// Whether this is a folder such as "valid", or a file in it or such as "instances_val.json".
bool is_named_as_validation(const std::string& path);

/// Places in a list of files.
struct FileSplits {
    std::vector<Index> train;
    std::vector<Index> valid;
    bool are_named = false;  // or else all are in `train`
};

/// Divides files by the names of their folders below `root`, and warns of those that it leaves out.
/// A test split validates if there is no other, and any file in it `is_labelled`.
FileSplits split_by_folders(const std::vector<std::string>& files, const std::string& root,
                            const std::function<bool(Index)>& is_labelled, const Warn& warn);

/// The innermost folder that holds all of the chosen files.
std::string common_folder(const std::vector<std::string>& files, const std::vector<Index>& chosen);

/// The names in the classes.txt, obj.names or the like of the first of the folders that has one.
ClassNames find_names_in(const std::vector<std::string>& folders);

/// Throws, giving the --data for each of the sets in the folder.
[[noreturn]] void fail_as_several_sets(const std::string& folder,
                                       const std::vector<std::string>& sets);

/// Finds images by their names, wherever in the set they lie.
class ImageFinder {
public:
    explicit ImageFinder(const std::vector<std::string>& images);

    /// Of the images with this stem, the one whose path is most like `hint`. Empty if there is
    /// none, and an error if two are alike. If the set has images in a folder of the name `parent`,
    /// only those count.
    std::string find(const std::string& stem, const std::string& hint,
                     const std::string& parent = "") const;

private:
    std::unordered_map<std::string, std::vector<std::string>> by_stem_;
    std::unordered_set<std::string> parents_;
};

}  // namespace dusknet
