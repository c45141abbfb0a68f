// Binary PGM and PPM: "P5" or "P6", the width, the height and the level of white, then the levels.
// stb_image misreads these unless white is 255.

#include <array>
#include <sstream>

#include "image/codecs/decoding.h"

namespace dusknet {

Decoded decode_pnm(const Decoding& file) {
    constexpr size_t longest_header = 1 << 16;
    std::istringstream in{std::string(file.bytes.substr(0, longest_header))};
    in.ignore(2);
    std::array<int, 3> header{};
    for (int& number : header) {
        while ((in >> std::ws).peek() == '#') {
            in.ignore(longest_header, '\n');
        }
        in >> number;
    }
    const auto [width, height, white] = header;
    if (!in.ignore(1) || in.eof() || white < 1 || white > 65'535) {
        file.fail_as_damaged("its header is not valid");
    }
    const Shape shape{file.bytes[1] == '5' ? 1 : 3, height, width};
    file.check_size(shape);
    const std::string_view levels = file.bytes.substr(in.tellg());
    const Index level_bytes = white > 255 ? 2 : 1;
    if (std::ssize(levels) < shape.size() * level_bytes) {
        file.fail_as_damaged(ends_early);
    }

    const bool is_deep = level_bytes == 2 && file.keeps_bits();
    file.claim_memory(shape.pixels() * (shape.channels + file.channels) * (is_deep ? 4 : 1));
    Decoded decoded =
        is_deep ? blank_deep_image(shape, static_cast<float>(white)) : blank_image(shape);
    if (white == 255) {
        std::copy_n(as_unsigned(levels), shape.size(), decoded.row(0));
        return decoded;
    }
    for (Index i = 0; i < shape.size(); ++i) {
        const std::uint8_t* bytes = as_unsigned(levels) + i * level_bytes;
        const int level = level_bytes == 2 ? bytes[0] * 256 + bytes[1] : bytes[0];
        if (is_deep) {
            decoded.row<float>(0)[i] = static_cast<float>(level);
        } else {
            decoded.row(0)[i] = (std::min(level, white) * 255 + white / 2) / white;
        }
    }
    return decoded;
}

}  // namespace dusknet
