#pragma once

#include <cstdint>
#include <optional>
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

/// The size of the letters, and the depth of their baseline, on a line of height 1.
constexpr double letter_size = 0.78;
constexpr double baseline_depth = 0.77;

/// UTF-8 in the system's sans-serif fonts, if it has any. One thread at a time may call it.
std::optional<Lettering> in_system_font(const std::string& text, Index height);

}  // namespace dusknet
