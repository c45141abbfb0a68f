#include "data/image/resize.h"

#include <cmath>

#include "data/image/antialias.h"
#include "data/image/decoding.h"
#include "data/image/decoding_memory.h"

namespace dusknet {
namespace {

constexpr float brightest = 255;

/// The two source pixels that a target pixel lies between.
struct Between {
    Index first;
    Index second;
    float fraction;

    float mix(float a, float b) const {
        return (1 - fraction) * a + fraction * b;
    }
};

/// One side of the image: `source` pixels are resized to `resized` and centred in `target`.
struct Side {
    Index source;
    Index resized;
    Index target;

    Index margin() const {
        return (target - resized) / 2;  // negative where the image is cropped
    }

    bool covers(Index at) const {
        return at >= margin() && at < margin() + resized;
    }

    Between locate(Index at) const {
        const Index i = at - margin();
        if (i == resized - 1) {
            return {source - 1, source - 1, 0};
        }
        const float scale = static_cast<float>(source - 1) / static_cast<float>(resized - 1);
        const float position = static_cast<float>(i) * scale;
        const Index first = std::min(static_cast<Index>(position), source - 1);
        return {first, std::min(first + 1, source - 1), position - static_cast<float>(first)};
    }
};

float value_at(const ImageView& image, Index y, Index x, Index channel, Index channels) {
    const std::uint8_t* pixel = image.origin + y * image.row_stride + x * image.pixel_stride;
    const Index step = image.channel_stride;
    if (image.shape.channels > channels) {
        return static_cast<float>(grey_of(pixel[0], pixel[step], pixel[2 * step]));
    }
    return pixel[image.shape.channels == 1 ? 0 : channel * step];
}

void convert_whole(const ImageView& image, float* input) {
    const auto [channels, height, width] = image.shape;
    for (Index y = 0; y < height; ++y) {
        for (Index c = 0; c < channels; ++c) {
            const std::uint8_t* row =
                image.origin + y * image.row_stride + c * image.channel_stride;
            for (Index x = 0; x < width; ++x) {
                input[(y * width + x) * channels + c] =
                    static_cast<float>(row[x * image.pixel_stride]) / brightest;
            }
        }
    }
}

void resize_as_darknet(const ImageView& image, const Shape& resized, const Shape& target,
                       float* input) {
    const Side down{image.shape.height, resized.height, target.height};
    const Side across{image.shape.width, resized.width, target.width};
    for (Index y = 0; y < target.height; ++y) {
        for (Index x = 0; x < target.width; ++x, input += target.channels) {
            if (!down.covers(y) || !across.covers(x)) {
                std::fill_n(input, target.channels, letterbox_grey);
                continue;
            }
            const Between rows = down.locate(y);
            const Between columns = across.locate(x);
            for (Index c = 0; c < target.channels; ++c) {
                const auto along = [&](Index row) {
                    return columns.mix(value_at(image, row, columns.first, c, target.channels),
                                       value_at(image, row, columns.second, c, target.channels));
                };
                input[c] = rows.mix(along(rows.first), along(rows.second)) / brightest;
            }
        }
    }
}

}  // namespace

std::vector<std::uint8_t> to_pixels(const std::vector<float>& values) {
    std::vector<std::uint8_t> pixels(values.size());
    std::transform(values.begin(), values.end(), pixels.begin(), [](float value) {
        return static_cast<std::uint8_t>(std::lrint(std::clamp(value, 0.0F, 1.0F) * brightest));
    });
    return pixels;
}

Shape resized_shape(const Shape& image, const Shape& target, Resize rule) {
    if (rule == Resize::stretch) {
        return target;
    }
    const bool wider = image.width * target.height > image.height * target.width;
    if (wider == (rule == Resize::letterbox)) {
        return {0, std::max<Index>(image.height * target.width / image.width, 1), target.width};
    }
    return {0, target.height, std::max<Index>(image.width * target.height / image.height, 1)};
}

void fit_image(const ImageView& image, const Shape& target, Resize rule, float* input,
               ResizeFilter filter) {
    const PixelInterval rows{0, static_cast<double>(image.shape.height)};
    const PixelInterval columns{0, static_cast<double>(image.shape.width)};
    fit_image(Image{{nullptr, nullptr}, image, image.shape, rows, columns}, target, rule, input,
              filter);
}

void fit_image(const Image& image, const Shape& target, Resize rule, float* input,
               ResizeFilter filter) {
    if (image.full_shape == target && image.view.shape == target) {
        convert_whole(image.view, input);
        return;
    }
    const Shape resized = resized_shape(image.full_shape, target, rule);
    if (filter == ResizeFilter::darknet) {
        resize_as_darknet(image.view, resized, target, input);
    } else {
        std::fill_n(input, target.size(), letterbox_grey);
        resize_antialiased(image, resized, target, input);
    }
}

Shape load_fitted(const std::string& path, const Shape& target, Resize rule, float* input,
                  ResizeFilter filter) {
    NeededShape needed;
    if (filter == ResizeFilter::antialiased) {
        needed = [&](const Shape& full) {
            return resized_shape(full, target, rule);
        };
    }
    const DecodingTurn turn;
    const Image image = load_image(path, target.channels, needed);
    fit_image(image, target, rule, input, filter);
    return image.full_shape;
}

}  // namespace dusknet
