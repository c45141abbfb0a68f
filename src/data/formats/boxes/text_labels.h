#pragma once

// The labels of Darknet and Ultralytics: for each image, a text file of the objects in it.

#include "data/formats/boxes/box_set.h"

namespace dusknet {

/// Reads lines of "class x y width height", which may end with a confidence, and of polygons.
std::vector<Annotation> read_box_labels(const std::string& path);

/// The first that exists of the places where Darknet's forks look for an image's labels, or
/// nothing.
std::optional<std::string> find_box_labels(const std::string& image);

/// That file, or else a new one beside the image.
std::string place_for_box_labels(const std::string& image);

/// Whether any of the images has such a file. Those files then come before XML or JSON.
bool any_has_text_labels(const std::vector<std::string>& images);

/// The images that `source` lists or holds, each with its objects.
BoxSplit read_text_labels(const std::string& source, const std::vector<std::string>& images);

}  // namespace dusknet
