#pragma once

#include "tasks/result.h"

namespace dusknet {

/// Saves a copy of the image file `source` with its result painted on, as save_drawing() does.
void draw_result(const std::string& source, const Result& result, const ClassNames& names,
                 const std::string& target);

/// A path in `folder` for the drawing of each image: its own name, with a number if an earlier one
/// has that. JPEGs stay JPEGs and the rest become PNGs, unless an `ending` is given.
std::vector<std::string> name_drawings(const std::vector<std::string>& images,
                                       const std::string& folder, std::string_view ending = {});

}  // namespace dusknet
