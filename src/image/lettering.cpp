#include "image/lettering.h"

#include <stb_easy_font.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <mutex>

#include "base/fork.h"
#include "base/json.h"

namespace dusknet {
namespace {

/// The font gives each stroke as a rectangle: four corners of x, y, z and a colour, clockwise.
Lettering in_built_in_font(std::string text, Index height) {
    using Stroke = std::array<std::array<float, 4>, 4>;
    constexpr Index own_height = 12;
    constexpr size_t most_strokes_in_letter = 16;
    std::erase_if(text, [](char byte) { return (byte & 0xc0) == 0x80; });  // the rest of a letter
    std::ranges::replace_if(
        text, [](char byte) { return byte < ' ' || byte > '~'; }, '?');
    std::vector<Stroke> strokes(most_strokes_in_letter * text.size());
    strokes.resize(stb_easy_font_print(0, 2, text.data(), nullptr, strokes.data(),
                                       static_cast<int>(strokes.size() * sizeof(Stroke))));
    const Index scale = std::max<Index>(height / own_height, 1);
    const Index width = stb_easy_font_width(text.data()) * scale;
    Lettering line{height, width, std::vector<std::uint8_t>(height * width)};
    for (const Stroke& stroke : strokes) {
        const auto edge = [&](int corner, int axis, Index side) {
            return std::clamp<Index>(std::lround(stroke[corner][axis]) * scale, 0, side);
        };
        for (Index y = edge(0, 1, height); y < edge(2, 1, height); ++y) {
            const auto row = line.ink.begin() + y * width;
            std::fill(row + edge(0, 0, width), row + edge(2, 0, width), 255);
        }
    }
    return line;
}

/// A video's labels repeat, so the latest are kept.
struct Typesetter {
    static constexpr Index most_kept_bytes = Index{4} << 20;

    std::mutex mutex;
    std::map<std::pair<std::string, Index>, std::shared_ptr<const Lettering>> kept;
    Index kept_bytes = 0;
};

}  // namespace

std::shared_ptr<const Lettering> lettering_of(const std::string& text, Index height) {
    constexpr size_t longest_text = 400;
    auto& setter = state_of_process<Typesetter>();
    const std::lock_guard lock(setter.mutex);
    if (setter.kept_bytes > Typesetter::most_kept_bytes) {
        setter.kept.clear();
        setter.kept_bytes = 0;
    }
    std::shared_ptr<const Lettering>& line = setter.kept[{text, height}];
    if (!line) {
        const std::string shown = valid_utf8(text.substr(0, longest_text));
        std::optional<Lettering> typeset = in_system_font(shown, height);
        line = std::make_shared<Lettering>(typeset ? std::move(*typeset)
                                                   : in_built_in_font(shown, height));
        setter.kept_bytes += std::ssize(line->ink) + std::ssize(text);
    }
    return line;
}

}  // namespace dusknet
