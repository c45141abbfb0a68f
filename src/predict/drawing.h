#pragma once

#include "data/class_names.h"
#include "predict/canvas.h"
#include "predict/detection.h"

namespace dusknet {

void paint_detections(Canvas& canvas, const std::vector<Detection>& detections,
                      const ClassNames& names);

/// Saves a copy of the image file `source` with its labelled boxes, as save_drawing() does.
void draw_detections(const std::string& source, const std::vector<Detection>& detections,
                     const ClassNames& names, const std::string& target);

/// A path in `folder` for the drawing of each image: its own name, with a number if an earlier one
/// has that. JPEGs stay JPEGs and the rest become PNGs.
std::vector<std::string> name_drawings(const std::vector<std::string>& images,
                                       const std::string& folder);

}  // namespace dusknet
