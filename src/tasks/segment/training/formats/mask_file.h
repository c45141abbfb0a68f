#pragma once

#include <map>

#include "image/mask.h"

namespace dusknet {

/// A colour is kept as one number, 0xRRGGBB.
constexpr Index packed_grey(Index level) {
    return level * 0x010101;
}

constexpr bool is_grey(Index colour) {
    return colour == packed_grey(colour & 255);
}

/// A mask as its file has it, before it is known what its values mean.
struct MaskFile {
    struct Use {
        Index pixels = 0;

        /// Whether it fills a small square anywhere, which a blur or JPEG's noise seldom does.
        bool is_solid = false;
    };

    std::string path;
    Mask values;                 // colours; or with a palette, places in that
    std::vector<Index> palette;  // a colour for each place
    std::map<Index, Use> uses;   // by value
    bool is_lossy;

    /// A deep mask's number above 255 is kept with this added.
    static constexpr Index large_number = 1 << 24;

    explicit MaskFile(const std::string& file);
    MaskFile() = default;

    /// Replaces each place in the palette by `colours[place]`, and drops the palette.
    void take_colours(const std::vector<Index>& colours);
};

/// The classes that a file beside the masks lists, as a name on each line, perhaps with its colour
/// or its level of grey.
struct MaskLegend {
    std::string path{};
    std::vector<std::string> names{};
    std::vector<Index> colours{};  // one for each name, or none
};

MaskLegend read_mask_legend(const std::string& path);

/// The first in any of the folders. It is empty if there is none.
MaskLegend find_mask_legend(const std::vector<std::string>& folders);

}  // namespace dusknet
