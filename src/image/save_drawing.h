#pragma once

#include "image/image.h"

namespace dusknet {

/// Like save_image(), with a comment in the file that lets a later drawing replace it.
void save_drawing(const ImageView& image, const std::string& path);

}  // namespace dusknet
