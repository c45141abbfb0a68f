#pragma once

// The labels of Darknet and Ultralytics: for each image, a text file of the objects in it.

#include "tasks/detect/training/formats/box_set.h"
#include "tasks/detect/training/formats/keypoint_rows.h"

namespace dusknet {

/// The first that exists of the places where Darknet's forks look for an image's labels, or
/// nothing.
std::optional<std::string> find_box_labels(const std::string& image);

/// An image's file of labels, or else a new one beside the image.
std::string place_for_box_labels(const std::string& image);

/// How many of the images have a file of labels.
Index count_with_text_labels(const std::vector<std::string>& images);

/// Warns of files of labels that lie among the set's, and whose images are gone.
void report_labels_without_images(const BoxSet& set, const Warn& warn);

/// Fills in the objects of each image from its file of labels, if it has one. A row is "class x y
/// width height", which a confidence or keypoints may follow, or a class and a polygon's corners.
/// Rows of the `keypoint_lengths` have keypoints, and the labels tell which others do. A
/// keypoint has `in_point` numbers, if that is known.
void read_label_rows(BoxSplit& split, RowLengths keypoint_lengths = {}, Index in_point = 0);

/// Reads the objects in one file of such rows.
std::vector<Annotation> read_box_labels(const std::string& path);

/// Whether a text file holds labels, unlike the lists and names that lie among them.
bool holds_boxes(const std::string& path);

/// The images that `source` lists or holds, each with its objects.
BoxSplit read_text_labels(const std::string& source, const std::vector<std::string>& images,
                          const RowLengths& keypoint_lengths = {}, Index in_point = 0);

}  // namespace dusknet
