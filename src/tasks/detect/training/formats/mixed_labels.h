#pragma once

// Sets that have .txt labels and those of another format too, as after a conversion.

#include "tasks/detect/training/formats/box_set.h"

namespace dusknet {

/// Whether to take the .txt files of these images. The kind that covers all that the other does is
/// taken. If both do, or neither, the .txt files need `least` images, and must then hide no labels.
/// `read_others` gives the images with their labels of the other format, if that is needed.
bool text_labels_prevail(const std::vector<std::string>& images, Index least,
                         const std::function<std::vector<AnnotatedImage>()>& read_others,
                         const Warn& warn);

/// For a set of another format. An image that has objects only in a .txt file would be learnt as
/// having none, so it is left out.
void leave_out_images_with_text_labels(BoxSet& set, const Warn& warn);

// A data set is read by the first labels that are found for it, and .txt files come first. So new
// ones can hide a set's own without replacing any file.

/// Throws if a new .txt file at `path` would be read in place of one that lies elsewhere.
void require_no_hidden_text_labels(const std::string& path);

/// Throws if .txt files in `folder` would be for images that have labels in XML or JSON.
void require_no_labels_of_other_formats(const std::string& folder);

}  // namespace dusknet
