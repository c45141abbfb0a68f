#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/index.h"

namespace dusknet {

/// A line of text as pixels.
struct Lettering {
    Index height;
    Index width;
    std::vector<std::uint8_t> ink;  // how much of each pixel is covered, [y][x]
};

/// Sets the text in the system's sans-serif fonts, on a line of that height. A system without Pango
/// or without fonts gets a small built-in font, which has only ASCII.
std::shared_ptr<const Lettering> lettering_of(const std::string& text, Index height);

}  // namespace dusknet
