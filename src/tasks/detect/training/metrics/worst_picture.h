#pragma once

#include "data/samples.h"
#include "spec/class_names.h"
#include "tasks/detect/training/metrics/worst_images.h"

namespace dusknet {

/// Saves the images side by side with their true and found boxes, as save_image() does. Throws if
/// that would replace one of the samples' files.
void save_worst_picture(const WorstImages& worst, const Samples& samples, const ClassNames& names,
                        const std::string& path);

}  // namespace dusknet
