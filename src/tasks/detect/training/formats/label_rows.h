#pragma once

// The rows of Darknet's and Ultralytics' files of labels.

#include "tasks/detect/training/formats/box_set.h"
#include "tasks/detect/training/formats/keypoint_rows.h"

namespace dusknet {

/// Fills in the objects of each image from its file of labels, if it has one. A row is "class x y
/// width height", which a confidence or keypoints may follow, or a class and a polygon's corners.
/// Rows of the `keypoint_lengths` have keypoints, and the labels tell which others do.
void read_label_rows(BoxSplit& split, RowLengths keypoint_lengths = {});

/// Reads the objects in one file of such rows.
std::vector<Annotation> read_box_labels(const std::string& path);

/// Whether a text file holds labels, unlike the lists and names that lie among them.
bool holds_boxes(const std::string& path);

}  // namespace dusknet
