#pragma once

// A detector's data: images, each with a text file of the objects in it.

#include <optional>
#include <string>
#include <vector>

#include "data/box.h"

namespace dusknet {

/// Reads lines of "class x y width height".
std::vector<LabelledBox> read_box_labels(const std::string& path, Index classes);

/// The first that exists of the places where Darknet's forks look for an image's labels, or
/// nothing.
std::optional<std::string> find_box_labels(const std::string& image);

/// That file, or else a new one beside the image.
std::string place_for_box_labels(const std::string& image);

}  // namespace dusknet
