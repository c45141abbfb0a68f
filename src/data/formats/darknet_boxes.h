#pragma once

// A detector's data: images, each with a text file of the objects in it.

#include <string>
#include <vector>

#include "data/box.h"
#include "network/architecture.h"

namespace dusknet {

struct LabelledBox {
    Index number;  // of the class
    Box box;
    bool difficult = false;  // finding it is neither right nor wrong
};

/// Reads lines of "class x y width height".
std::vector<LabelledBox> read_box_labels(const std::string& path, Index classes);

/// The first that exists of the places where Darknet's forks look for an image's labels, or
/// nothing.
std::optional<std::string> find_box_labels(const std::string& image);

/// That file, or else a new one beside the image.
std::string place_for_box_labels(const std::string& image);

struct LabelledImages {
    std::vector<std::string> images;
    std::vector<std::vector<LabelledBox>> boxes;  // for each image
    std::string names;                            // the file of class names, if the data has one
    std::vector<std::string> warnings;
};

/// `path` is a .data file, whose `valid` list is taken; or a list of images; or a folder of them.
/// An image with no file of labels has no objects.
LabelledImages load_labelled_images(const std::string& path, const Architecture& detector);

}  // namespace dusknet
