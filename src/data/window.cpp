#include "data/window.h"

namespace dusknet {
namespace {

/// Where a pixel of the input falls on one axis of the image: between the bytes at two offsets.
struct WindowTap {
    Index first;
    Index second;
    float fraction;
    bool is_inside;
};

std::vector<WindowTap> place_taps(Interval window, Index count, Index length, Index stride,
                                  bool is_mirrored) {
    std::vector<WindowTap> taps(count);
    const auto last = static_cast<float>(length - 1);
    for (Index i = 0; i < count; ++i) {
        const float place = window.begin + window.length() * (static_cast<float>(i) + 0.5F) /
                                               static_cast<float>(count);
        const float in_image = is_mirrored ? 1 - place : place;
        const float pixel = std::clamp(in_image * (last + 1) - 0.5F, 0.0F, last);
        const auto first = static_cast<Index>(pixel);
        taps[i] = {first * stride, std::min(first + 1, length - 1) * stride,
                   pixel - static_cast<float>(first), place >= 0 && place <= 1};
    }
    return taps;
}

/// From a grid of the pixels, which is close enough for a background.
template <class Level>
std::vector<float> mean_colour(const ImageView& image) {
    constexpr Index side = 32;
    std::vector<float> mean(image.shape.channels);
    for (Index i = 0; i < side * side; ++i) {
        const Index y = (2 * (i / side) + 1) * image.shape.height / (2 * side);
        const Index x = (2 * (i % side) + 1) * image.shape.width / (2 * side);
        for (Index c = 0; c < image.shape.channels; ++c) {
            mean[c] += level_at<Level>(image.place_of(y, x, c));
        }
    }
    for (float& value : mean) {
        value *= 1 / white_level<Level> / (side * side);
    }
    return mean;
}

template <class Level>
void draw_levels(const ImageView& image, const ImageWindow& window, std::optional<float> background,
                 const Shape& input, const PixelArea& area, float* values) {
    std::vector<float> outside = mean_colour<Level>(image);
    if (background) {
        std::ranges::fill(outside, *background);
    }
    const std::vector<WindowTap> rows =
        place_taps(window.down, area.rows.size(), image.shape.height, image.row_stride, false);
    const std::vector<WindowTap> columns =
        place_taps(window.across, area.columns.size(), image.shape.width, image.pixel_stride,
                   window.is_mirrored);
    for (Index y = area.rows.begin; const WindowTap& row : rows) {
        float* next = values + offset_of(input, {0, y++, area.columns.begin});
        for (const WindowTap& column : columns) {
            if (!row.is_inside || !column.is_inside) {
                next = std::copy_n(outside.begin(), input.channels, next);
                continue;
            }
            for (Index c = 0; c < input.channels; ++c) {
                const auto along = [&](Index line) {
                    const std::uint8_t* start = image.origin + line + c * image.channel_stride;
                    return blend(level_at<Level>(start + column.first),
                                 level_at<Level>(start + column.second), column.fraction);
                };
                *next++ = 1 / white_level<Level> *
                          blend(along(row.first), along(row.second), row.fraction);
            }
        }
    }
}

}  // namespace

void draw_window(const ImageView& image, const ImageWindow& window, std::optional<float> background,
                 const Shape& input, const PixelArea& area, float* values) {
    const auto draw = image.is_deep ? draw_levels<float> : draw_levels<std::uint8_t>;
    draw(image, window, background, input, area, values);
}

}  // namespace dusknet
