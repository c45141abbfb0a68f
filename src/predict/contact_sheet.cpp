#include "predict/contact_sheet.h"

#include <cmath>

#include "data/image/resize.h"
#include "predict/canvas.h"

namespace dusknet {
namespace {

/// Draws each pixel as a block of `zoom` by `zoom`. Alpha is left out.
void draw_tile(Canvas& canvas, const ImageView& image, Index top, Index left, Index zoom) {
    const Index step = image.shape.channels >= 3 ? 1 : 0;  // grey has one value for all three
    for (Index y = 0; y < image.shape.height; ++y) {
        for (Index x = 0; x < image.shape.width; ++x) {
            const std::uint8_t* pixel = image.origin + offset_of(image.shape, {0, y, x});
            canvas.fill({top + y * zoom, top + (y + 1) * zoom},
                        {left + x * zoom, left + (x + 1) * zoom},
                        {pixel[0], pixel[step], pixel[2 * step]});
        }
    }
}

std::string shortened_to(Index width, std::string text) {
    if (Canvas::text_width(text) <= width) {
        return text;
    }
    while (!text.empty() && Canvas::text_width(text + "..") > width) {
        text.pop_back();
    }
    return text + "..";
}

}  // namespace

void save_contact_sheet(const std::string& path, const Shape& input, std::span<const float> inputs,
                        std::span<const std::string> captions) {
    constexpr Index gap = 4;
    constexpr Index legible_side = 96;
    const Index count = std::ssize(inputs) / input.size();
    const Index columns = std::llround(std::ceil(std::sqrt(count)));
    const Index zoom = std::max<Index>(legible_side / std::max(input.height, input.width), 1);
    const Index caption_height = captions.empty() ? 0 : Canvas::line_height;
    const Index cell_height = input.height * zoom + caption_height + gap;
    const Index cell_width = input.width * zoom + gap;
    Canvas canvas(divide_up(count, columns) * cell_height + gap, columns * cell_width + gap,
                  {210, 210, 210});
    const std::vector<std::uint8_t> pixels = to_pixels({inputs.begin(), inputs.end()});
    for (Index i = 0; i < count; ++i) {
        const Index top = gap + i / columns * cell_height;
        const Index left = gap + i % columns * cell_width;
        draw_tile(canvas, ImageView::interleaved(input, &pixels[i * input.size()]), top, left,
                  zoom);
        if (!captions.empty()) {
            canvas.write(shortened_to(cell_width - gap, captions[i]), top + input.height * zoom + 2,
                         left, 1);
        }
    }
    save_image(canvas.view(), path);
}

}  // namespace dusknet
