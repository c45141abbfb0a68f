#pragma once

// LabelMe's labels: for each image, a JSON file of the shapes drawn on it.

#include "tasks/detect/training/formats/labels_per_image.h"

namespace dusknet {

ImageLabels read_labelme_file(const std::string& path);

}  // namespace dusknet
