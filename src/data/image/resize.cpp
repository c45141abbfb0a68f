#include "data/image/resize.h"

#include <cmath>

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
    if (image.shape.channels > channels) {  // the weights that stb_image gives red, green and blue
        return static_cast<float>((77 * pixel[0] + 150 * pixel[step] + 29 * pixel[2 * step]) >> 8);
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

void fit_image(const ImageView& image, const Shape& target, Resize rule, float* input) {
    if (image.shape == target) {
        convert_whole(image, input);
        return;
    }
    const Shape resized = resized_shape(image.shape, target, rule);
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

}  // namespace dusknet
