#include "predict/canvas.h"

#include <fmt/format.h>
#include <stb_easy_font.h>

#include <cmath>

namespace dusknet {

Index Canvas::text_width(std::string text) {
    return stb_easy_font_width(text.data());
}

Canvas::Canvas(Index height, Index width, Colour background)
    : shape_{3, height, width}, pixels_(shape_.size()) {
    fill({0, height}, {0, width}, background);
}

void Canvas::fill(Range rows, Range columns, Colour colour) {
    for (Index y = std::max<Index>(rows.begin, 0); y < std::min(rows.end, shape_.height); ++y) {
        for (Index x = std::max<Index>(columns.begin, 0); x < std::min(columns.end, shape_.width);
             ++x) {
            std::copy(colour.begin(), colour.end(), &pixels_[offset_of(shape_, {0, y, x})]);
        }
    }
}

/// The font gives each stroke as a rectangle: four corners of x, y, z and a colour, clockwise.
void Canvas::write(std::string text, Index top, Index left, Index scale) {
    using Stroke = std::array<std::array<float, 4>, 4>;
    constexpr size_t most_strokes_in_letter = 16;
    std::vector<Stroke> strokes(most_strokes_in_letter * text.size());
    strokes.resize(stb_easy_font_print(0, 0, text.data(), nullptr, strokes.data(),
                                       static_cast<int>(strokes.size() * sizeof(Stroke))));
    for (const Stroke& stroke : strokes) {
        const auto along = [&](int axis, Index origin) {
            return Range{origin + std::lround(stroke[0][axis]) * scale,
                         origin + std::lround(stroke[2][axis]) * scale};
        };
        fill(along(1, top), along(0, left), {0, 0, 0});
    }
}

std::string drawable_name(const ClassNames& names, Index number) {
    const std::string name = names.of(number);
    const bool is_ascii =
        std::all_of(name.begin(), name.end(), [](char byte) { return byte >= ' ' && byte <= '~'; });
    return is_ascii ? name : fmt::format("class {}", number);
}

}  // namespace dusknet
