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

    KeypointSet keypoints{};  // of the category that has most
    bool has_keypoints = false;
};

/// Outlines are slow to read, and take far more memory than boxes.
CocoFile read_coco_file(const std::string& path, ObjectParts parts = ObjectParts::boxes);

// The errors of these leave naming the file to the caller.

/// From an annotation's polygons or run lengths.
void read_coco_outline(const Json& segmentation, Annotation& object);

void read_coco_keypoints(const Json& annotation, Annotation& object);
KeypointSet read_coco_keypoint_set(const Json& category);

}  // namespace dusknet
