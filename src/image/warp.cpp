#include "image/warp.h"

#include <span>
#include <tuple>

namespace dusknet {
namespace {

/// From a grid of the pixels, which is close enough for a background.
template <class Level>
float mean_level(const ImageView& image, Index channel) {
    constexpr Index side = 32;
    float sum = 0;
    for (Index i = 0; i < side * side; ++i) {
        const Index y = (2 * (i / side) + 1) * image.shape.height / (2 * side);
        const Index x = (2 * (i % side) + 1) * image.shape.width / (2 * side);
        sum += level_at<Level>(image.place_of(y, x, channel));
    }
    return sum / white_level<Level> / (side * side);
}

template <class Level>
void warp_levels(const ImageView& image, const Transform& sources, const Background& background,
                 const Shape& target, const PixelArea& area, float* values) {
    constexpr Index size = sizeof(Level);
    const auto taps = [=, edge = background.edge](Index y, Index x) {
        const Point place = sources(Point{static_cast<float>(x), static_cast<float>(y)});
        return std::pair(BilinearTap::at(place.y, static_cast<int>(image.shape.height),
                                         image.row_stride / size, edge),
                         BilinearTap::at(place.x, static_cast<int>(image.shape.width),
                                         image.pixel_stride / size, edge));
    };
    // Unless the image is turned, all rows have the same columns, and each reads one place in y.
    const bool is_turned = sources.across.y != 0 || sources.down.x != 0;
    thread_local std::vector<BilinearTap> columns;
    columns.clear();
    for (Index x = area.columns.begin; x < area.columns.end && !is_turned; ++x) {
        columns.push_back(taps(0, x).second);
    }
    thread_local std::vector<float> colour;
    colour.clear();
    for (Index c = 0; c < target.channels; ++c) {
        colour.push_back(background.level ? *background.level : mean_level<Level>(image, c));
    }
    float* next = nullptr;
    const auto write = [&next, outside = std::span(colour), step = image.channel_stride / size,
                        levels = reinterpret_cast<const Level*>(image.origin)](BilinearTap row,
                                                                               BilinearTap column) {
        const bool is_outside = row.cover * column.cover == 0;
        for (Index c = 0; c < std::ssize(outside); ++c) {
            *next++ =
                is_outside ? outside[c] : sample_level(levels + c * step, row, column, outside[c]);
        }
    };
    for (Index y = area.rows.begin; y < area.rows.end; ++y) {
        next = values + offset_of(target, {0, y, area.columns.begin});
        for (Index x = area.columns.begin; x < area.columns.end && is_turned; ++x) {
            std::apply(write, taps(y, x));
        }
        for (const BilinearTap row = taps(y, 0).first; const BilinearTap& column : columns) {
            write(row, column);
        }
    }
}

}  // namespace

void warp_image(const ImageView& image, const Transform& sources, const Background& background,
                const Shape& target, const PixelArea& area, float* values) {
    const auto warp = image.is_deep ? warp_levels<float> : warp_levels<std::uint8_t>;
    warp(image, sources, background, target, area, values);
}

}  // namespace dusknet
