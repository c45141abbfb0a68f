#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/index.h"

namespace dusknet {

/// How a video or a HEIF image says that its RGB is coded, in the numbers of ITU-T H.273.
struct ColourCoding {
    Index primaries = 1;  // 1 is BT.709, as in sRGB
    Index transfer = 1;

    /// Whether its levels would look dull as they are: they are HLG or PQ, or BT.2020's colours.
    bool needs_mapping() const;
};

/// Turns HDR levels into ordinary ones. The white of paper, 203 cd/m2 in BT.2408, becomes almost
/// 255, and brighter highlights share the last few levels.
class ToneMap {
public:
    /// From levels of so many bits, to bytes for a screen with this gamma.
    ToneMap(const ColourCoding& coding, int bits, double gamma);

    /// Writes one pixel's three bytes.
    void map(const std::array<unsigned, 3>& levels, std::uint8_t* rgb) const;

private:
    using Matrix = std::array<std::array<float, 3>, 3>;

    std::vector<float> light_of_level_;  // where 1 is white
    std::vector<std::uint8_t> byte_of_light_;
    Matrix to_bt709_;
    float knee_;  // the light above which highlights are squeezed
};

}  // namespace dusknet
