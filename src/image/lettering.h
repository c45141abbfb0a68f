#pragma once

#include <memory>
#include <string>

#include "base/system/fonts.h"

namespace dusknet {

/// Sets the text in the system's sans-serif fonts, on a line of that height. A system without them
/// gets a small built-in font, which has only ASCII.
std::shared_ptr<const Lettering> lettering_of(const std::string& text, Index height);

}  // namespace dusknet
