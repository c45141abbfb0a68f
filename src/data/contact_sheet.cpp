#include "data/contact_sheet.h"

#include <cmath>

#include "image/image.h"
#include "image/resize.h"

namespace dusknet {
namespace {

/// The size at which inputs are shown: a whole multiple of their own, or else reduced.
Shape tile_shape(const Shape& input, Index columns, bool is_annotated) {
    constexpr Index most_in_row = 2048;  // pixels, without the gaps
    const Index legible_side = is_annotated ? 256 : 96;
    const Index side = std::max(input.height, input.width);
    const Index most = std::max<Index>(most_in_row / columns, 1);
    const Index shown =
        side > most ? most : side * std::max<Index>(std::min(legible_side, most) / side, 1);
    return {3, divide_up(input.height * shown, side), divide_up(input.width * shown, side)};
}

/// An enlarged input has a block for each pixel. Alpha is left out.
Canvas draw_tile(const Shape& input, std::span<const float> levels, const Shape& tile) {
    const std::vector<std::uint8_t> pixels = to_pixels({levels.begin(), levels.end()});
    const Index zoom = std::max<Index>(tile.width / input.width, 1);
    const Index step = input.channels >= 3 ? 1 : 0;  // grey has one value for all three
    Canvas canvas(input.height * zoom, input.width * zoom, {});
    for (Index y = 0; y < input.height; ++y) {
        for (Index x = 0; x < input.width; ++x) {
            const std::uint8_t* pixel = &pixels[offset_of(input, {0, y, x})];
            canvas.fill({y * zoom, (y + 1) * zoom}, {x * zoom, (x + 1) * zoom},
                        {pixel[0], pixel[step], pixel[2 * step]});
        }
    }
    return canvas.shape() == tile ? canvas
                                  : Canvas::resized(canvas.view(), tile.height, tile.width);
}

}  // namespace

void save_contact_sheet(const std::string& path, const Shape& input, std::span<const float> inputs,
                        std::span<const std::string> captions,
                        const std::function<void(Index, Canvas&)>& annotate) {
    constexpr Index gap = 4;
    const Index count = std::ssize(inputs) / input.size();
    const Index columns = std::llround(std::ceil(std::sqrt(count)));
    const Shape shown = tile_shape(input, columns, annotate != nullptr);
    const Index caption_height = captions.empty() ? 0 : 14;
    const Index cell_height = shown.height + caption_height + gap;
    const Index cell_width = shown.width + gap;
    Canvas sheet(divide_up(count, columns) * cell_height + gap, columns * cell_width + gap,
                 {210, 210, 210});
    for (Index i = 0; i < count; ++i) {
        const Index top = gap + i / columns * cell_height;
        const Index left = gap + i % columns * cell_width;
        Canvas tile = draw_tile(input, inputs.subspan(i * input.size(), input.size()), shown);
        if (annotate) {
            annotate(i, tile);
        }
        sheet.paste(tile, top, left);
        if (!captions.empty()) {
            sheet.write(Canvas::shortened_to(shown.width, captions[i], caption_height),
                        top + shown.height, left, caption_height);
        }
    }
    save_drawing(sheet.view(), path);
}

}  // namespace dusknet
