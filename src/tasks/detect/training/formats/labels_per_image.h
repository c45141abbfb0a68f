#pragma once

// Sets in which each image has a file of labels that names its classes, as in Pascal VOC.

#include "data/formats/set_files.h"
#include "tasks/detect/training/formats/box_set.h"

namespace dusknet {

struct ImageLabels {
    AnnotatedImage image;              // its path is as the file has it
    std::vector<std::string> names{};  // of each object's class, which has no number yet
};

/// Pascal VOC's XML file of the objects in an image.
ImageLabels read_voc_file(const std::string& path);

/// LabelMe's JSON file of the shapes drawn on an image.
ImageLabels read_labelme_file(const std::string& path);

/// DOTA's rows of corners.
ImageLabels read_dota_file(const std::string& path);

struct PerImageFormat {
    std::string_view name;
    std::vector<std::string> SetFiles::*files;  // those that may be of this format

    /// Tells by what text_to_recognize() gives.
    bool (*recognizes)(std::string_view text);

    ImageLabels (*read)(const std::string& path);
};

/// From a folder, or from a list in its ImageSets/Main. Gives nothing if that has no such labels,
/// or if its .txt files prevail.
std::optional<DataSet> load_labels_per_image(const PerImageFormat& format,
                                             const DataRequest& request);

}  // namespace dusknet
