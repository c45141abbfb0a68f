#include "image/lettering.h"

#include <stb_easy_font.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <mutex>

#include "base/fork.h"
#include "base/json.h"
#include "base/system/shared_library.h"

namespace dusknet {
namespace {

/// Pango shapes the text, and finds a font for each script. Its objects are all opaque, so the
/// build does without its many headers.
struct Pango {
    static constexpr int units_in_pixel = 1024;
    static constexpr int alpha_format = 2;  // CAIRO_FORMAT_A8

    SharedLibrary library{Extra::pango};

#define DUSKNET_PANGO(name, ...) \
    std::add_pointer_t<__VA_ARGS__> name = library.function<__VA_ARGS__>(#name)
    DUSKNET_PANGO(pango_cairo_font_map_new, void*());
    DUSKNET_PANGO(pango_font_map_create_context, void*(void*));
    DUSKNET_PANGO(pango_font_description_from_string, void*(const char*));
    DUSKNET_PANGO(pango_font_description_set_absolute_size, void(void*, double));
    DUSKNET_PANGO(pango_layout_new, void*(void*));
    DUSKNET_PANGO(pango_layout_set_font_description, void(void*, void*));
    DUSKNET_PANGO(pango_layout_set_text, void(void*, const char*, int));
    DUSKNET_PANGO(pango_layout_get_unknown_glyphs_count, int(void*));
    DUSKNET_PANGO(pango_layout_get_pixel_size, void(void*, int*, int*));
    DUSKNET_PANGO(pango_layout_get_baseline, int(void*));
    DUSKNET_PANGO(pango_cairo_show_layout, void(void*, void*));
    DUSKNET_PANGO(cairo_image_surface_create_for_data, void*(std::uint8_t*, int, int, int, int));
    DUSKNET_PANGO(cairo_surface_destroy, void(void*));
    DUSKNET_PANGO(cairo_create, void*(void*));
    DUSKNET_PANGO(cairo_move_to, void(void*, double, double));
    DUSKNET_PANGO(cairo_destroy, void(void*));
#undef DUSKNET_PANGO

    void* font_map = library ? pango_cairo_font_map_new() : nullptr;
    void* context = library ? pango_font_map_create_context(font_map) : nullptr;
    void* layout = library ? pango_layout_new(context) : nullptr;
    void* font = library ? pango_font_description_from_string("sans-serif") : nullptr;
    bool has_fonts = library && lay_out("a", 16) > 0 &&
                     pango_layout_get_unknown_glyphs_count(layout) == 0;

    /// Returns the width.
    Index lay_out(const std::string& text, Index height) const {
        constexpr double size_on_line = 0.78;
        pango_font_description_set_absolute_size(
            font, size_on_line * static_cast<double>(height * units_in_pixel));
        pango_layout_set_font_description(layout, font);
        pango_layout_set_text(layout, text.c_str(), -1);
        int width = 0;
        pango_layout_get_pixel_size(layout, &width, nullptr);
        return width;
    }

    Lettering draw(const std::string& text, Index height) const {
        const Index width = round_up(std::max<Index>(lay_out(text, height), 1), 4);  // for cairo
        Lettering line{height, width, std::vector<std::uint8_t>(height * width)};
        void* surface = cairo_image_surface_create_for_data(
            line.ink.data(), alpha_format, static_cast<int>(width), static_cast<int>(height),
            static_cast<int>(width));
        void* pen = cairo_create(surface);
        const double baseline = std::round(0.77 * static_cast<double>(height));
        cairo_move_to(pen, 0,
                      baseline - pango_layout_get_baseline(layout) / double{units_in_pixel});
        pango_cairo_show_layout(pen, layout);
        cairo_destroy(pen);
        cairo_surface_destroy(surface);
        return line;
    }
};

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
    std::optional<Pango> pango;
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
        const Pango& pango = setter.pango ? *setter.pango : setter.pango.emplace();
        const std::string shown = valid_utf8(text.substr(0, longest_text));
        line = std::make_shared<Lettering>(pango.has_fonts ? pango.draw(shown, height)
                                                           : in_built_in_font(shown, height));
        setter.kept_bytes += std::ssize(line->ink) + std::ssize(text);
    }
    return line;
}

}  // namespace dusknet
