#pragma once

// COCO's labels: for each split, a JSON file of images, categories and annotations.

#include "tasks/detect/training/formats/box_set.h"

namespace dusknet {

struct CocoCategory {
    std::string id;
    std::string name;
    std::string parent;  // its supercategory
    bool is_used = false;
};

struct CocoFile {
    std::vector<CocoCategory> categories;

    /// Paths are as written, and an object's number is a place in `categories`.
    std::vector<AnnotatedImage> images;
};

CocoFile read_coco_file(const std::string& path);

}  // namespace dusknet
