#pragma once

// Finding one's way among the files of a data set whose labels lie apart from its images.

#include "base/files.h"
#include "data/formats/format.h"
#include "data/formats/split_names.h"

namespace dusknet {

/// The files in and below a folder, also through links, sorted by their kind.
struct SetFiles {
    std::vector<std::string> images;
    std::vector<std::string> xml;
    std::vector<std::string> json;
    std::vector<std::string> dota;  // the text files in folders such as labelTxt

    explicit SetFiles(const std::string& folder);
};

/// The folder of the set that a file of labels belongs to: its own, or the one that holds a folder
/// such as "annotations".
std::string set_around(const std::string& labels);

bool is_dota_folder(std::string_view name);

/// As `test --draw` leaves in a set.
bool is_our_drawing(const std::string& path);

/// A file's text in lower case, for telling its format. Its keys may come late.
std::string text_to_recognize(const std::string& path, Index limit = no_size_limit);

/// Whether such a text has the start of an XML element of this name.
bool has_xml_element(std::string_view text, std::string_view name);

/// Whether it has a JSON string of this name, as a key is.
bool has_json_key(std::string_view text, std::string_view name);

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

/// A name in its normal spelling. Throws unless it could stand on a line of a names file. `place`
/// starts the message.
std::string as_class_name(std::string_view written, std::string_view place);

/// Whether a name is one that labelling tools give to what is no object, such as "_background_".
bool names_no_object(std::string_view name);

/// The names in the classes.txt, obj.names or the like of the first of the folders that has one.
ClassNames find_names_in(const std::vector<std::string>& folders);

/// Throws, giving the --data for each of the sets in the folder.
[[noreturn]] void fail_as_several_sets(const std::string& folder,
                                       const std::vector<std::string>& sets);

}  // namespace dusknet
