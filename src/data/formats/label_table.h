#pragma once

// Tables that give the classes of image files: as a column of names, or a column for each class.

#include "data/formats/format.h"
#include "data/formats/split_names.h"
#include "data/table/csv.h"

namespace dusknet {

struct ImageWithLabels {
    std::string path;
    std::vector<std::string> labels;   // sorted, and each once
    std::optional<SplitRole> split{};  // if a column tells it
};

struct LabelTable {
    std::string path{};
    std::vector<ImageWithLabels> images{};  // each once, with its path as it is written
    std::vector<std::string> classes{};     // in the order of their columns, or else by name
};

/// Nothing unless a column of the table names image files, by their endings or as `is_image` says.
/// `column` is the one with the labels, or is empty if that must be found.
std::optional<LabelTable> read_label_table(const Table& table, const std::string& column,
                                           const std::function<bool(const std::string&)>& is_image);

/// The tables of a data set, with the paths of their images found.
struct LabelTables {
    LabelTable train;
    LabelTable valid;

    /// From one table, or from a folder that holds them and the images. Nothing if there is none,
    /// or if the network takes no images.
    static std::optional<LabelTables> find(const std::string& path, const DataSpec& spec);

    /// The first image that has several labels or none, or else null.
    const ImageWithLabels* image_without_one_label() const;

    /// Loads the images. `make_targets` is given the classes of each sample of a split, and how
    /// many classes there are.
    using TargetMaker =
        std::function<std::shared_ptr<const Targets>(std::vector<std::vector<Index>>, Index)>;
    DataSet load(const DataRequest& request, const TargetMaker& make_targets) const;
};

}  // namespace dusknet
