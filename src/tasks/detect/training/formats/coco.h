#pragma once

// COCO's labels: for each split, a JSON file of images, categories and annotations.

#include "base/json.h"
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

/// Outlines are slow to read, and take far more memory than boxes.
CocoFile read_coco_file(const std::string& path, bool with_outlines = false);

/// From polygons or run lengths. Its errors leave naming the file to the caller.
std::vector<Polygon> read_coco_outline(const Json& segmentation);

}  // namespace dusknet
