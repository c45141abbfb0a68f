#pragma once

// Pascal VOC's labels: for each image, an XML file of the objects in it.

#include "tasks/detect/training/formats/labels_per_image.h"

namespace dusknet {

ImageLabels read_voc_file(const std::string& path);

}  // namespace dusknet
