#include "image/decoded.h"

#include <cstdlib>

namespace dusknet {
namespace {

Pixels zeroed_pixels(Index levels, size_t level_bytes) {
    Pixels pixels(static_cast<std::uint8_t*>(std::calloc(levels, level_bytes)), std::free);
    if (!pixels) {
        throw std::bad_alloc();
    }
    return pixels;
}

template <class Level>
void divide_colours(const Decoded& image) {
    constexpr float rounding = std::is_integral_v<Level> ? 0.5F : 0;
    const Index colours = image.shape.channels - 1;
    auto* pixel = image.row<Level>(0);
    for (Index i = 0; i < image.shape.pixels(); ++i, pixel += colours + 1) {
        const float alpha = pixel[colours];
        for (Index c = 0; c < colours && alpha > 0; ++c) {
            pixel[c] = static_cast<Level>(
                std::min(pixel[c] * image.white / alpha + rounding, image.white));
        }
    }
}

template <class Level>
Pixels with_channels(const Decoded& image, Index channels) {
    const Index stored = image.shape.channels;
    const Index count = image.shape.pixels();
    const auto opaque = static_cast<Level>(image.white);
    Pixels converted = zeroed_pixels(count * channels, sizeof(Level));
    const auto* from = image.row<Level>(0);
    auto* to = reinterpret_cast<Level*>(converted.get());
    const Index colour_step = stored >= 3 ? 1 : 0;  // grey stands for all three colours
    for (Index i = 0; i < count; ++i, from += stored, to += channels) {
        if (channels >= 3) {
            to[0] = from[0];
            to[1] = from[colour_step];
            to[2] = from[2 * colour_step];
        } else {
            to[0] = stored >= 3 ? grey_of(from[0], from[1], from[2]) : from[0];
        }
        if (channels % 2 == 0) {
            to[channels - 1] = stored % 2 == 0 ? from[stored - 1] : opaque;
        }
    }
    return converted;
}

void mirror_side(Index size, const std::uint8_t*& origin, Index& stride, PixelInterval& extent) {
    origin += (size - 1) * stride;
    stride = -stride;
    extent = {static_cast<double>(size) - extent.end, static_cast<double>(size) - extent.begin};
}

}  // namespace

Decoded blank_image(const Shape& shape) {
    return {zeroed_pixels(shape.size(), 1), shape, shape};
}

Decoded blank_deep_image(const Shape& shape, float white) {
    return {.pixels = zeroed_pixels(shape.size(), sizeof(float)),
            .shape = shape,
            .full_shape = shape,
            .is_deep = true,
            .white = white};
}

void divide_by_alpha(const Decoded& image) {
    image.is_deep ? divide_colours<float>(image) : divide_colours<std::uint8_t>(image);
}

void convert_channels(Decoded& image, Index channels) {
    if (image.shape.channels == channels) {
        return;
    }
    image.pixels = image.is_deep ? with_channels<float>(image, channels)
                                 : with_channels<std::uint8_t>(image, channels);
    image.shape.channels = channels;
    image.full_shape.channels = channels;
}

Image turn_upright(Decoded decoded) {
    const int orientation = decoded.orientation;
    const auto reduction = static_cast<double>(decoded.reduction);
    Shape full = decoded.full_shape;
    ImageView view = decoded.is_deep ? ImageView::deep(decoded.shape, decoded.pixels.get())
                                     : ImageView::interleaved(decoded.shape, decoded.pixels.get());
    if (lies_on_its_side(orientation)) {
        std::swap(full.height, full.width);
        std::swap(view.shape.height, view.shape.width);
        std::swap(view.row_stride, view.pixel_stride);
    }
    PixelInterval rows{0, static_cast<double>(full.height) / reduction};
    PixelInterval columns{0, static_cast<double>(full.width) / reduction};
    if (orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7) {
        mirror_side(view.shape.width, view.origin, view.pixel_stride, columns);
    }
    if (orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8) {
        mirror_side(view.shape.height, view.origin, view.row_stride, rows);
    }
    return {std::move(decoded.pixels), view, full, rows, columns};
}

}  // namespace dusknet
