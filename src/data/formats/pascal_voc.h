#pragma once

// Pascal VOC's labels: for each image, an XML file of the objects in it.

#include "data/formats/boxes/box_set.h"

namespace dusknet {

struct VocFile {
    AnnotatedImage image;            // its path is the `filename`, as written
    std::vector<std::string> names;  // of each object's class, which has no number yet
};

VocFile read_voc_file(const std::string& path);

}  // namespace dusknet
