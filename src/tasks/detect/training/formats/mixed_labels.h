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

}  // namespace dusknet
