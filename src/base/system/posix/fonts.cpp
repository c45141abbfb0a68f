#include "base/system/fonts.h"

#include <cmath>

#include "base/fork.h"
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
        pango_font_description_set_absolute_size(
            font, letter_size * static_cast<double>(height * units_in_pixel));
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
        const double baseline = std::round(baseline_depth * static_cast<double>(height));
        cairo_move_to(pen, 0,
                      baseline - pango_layout_get_baseline(layout) / double{units_in_pixel});
        pango_cairo_show_layout(pen, layout);
        cairo_destroy(pen);
        cairo_surface_destroy(surface);
        return line;
    }
};

}  // namespace

std::optional<Lettering> in_system_font(const std::string& text, Index height) {
    auto& pango = state_of_process<std::optional<Pango>>();
    return (pango ? *pango : pango.emplace()).has_fonts ? std::optional(pango->draw(text, height))
                                                        : std::nullopt;
}

}  // namespace dusknet
