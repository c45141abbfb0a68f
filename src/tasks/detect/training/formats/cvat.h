#pragma once

// CVAT's own labels: an XML file of images and their shapes, or of tracks through a video's frames.

#include "tasks/detect/training/formats/class_match.h"

namespace dusknet {

struct CvatImage {
    AnnotatedImage image;  // its path is as written
    std::string subset;    // such as "Train", in the export of a project
    bool is_frame = false;
};

/// Objects are numbered by `classes`, which gains the file's own.
std::vector<CvatImage> read_cvat_file(const std::string& path, ClassNumbers& classes);

}  // namespace dusknet
