#include "image/resize.h"

#include <cmath>

#include "image/decoded.h"
#include "image/decoding_memory.h"

namespace dusknet {
namespace {

/// The two source pixels that a target pixel lies between.
struct Between {
    Index first;
    Index second;
    float fraction;

    float mix(float a, float b) const {
        return (1 - fraction) * a + fraction * b;
    }
};

/// One side of the image: `source` pixels are resized to `resized` and start at `margin`.
struct Side {
    Index source;
    Index resized;
    Index margin;

    bool covers(Index at) const {
        return at >= margin && at < margin + resized;
    }

    Between locate(Index at) const {
        const Index i = at - margin;
        if (i == resized - 1) {
            return {source - 1, source - 1, 0};
        }
        const float scale = static_cast<float>(source - 1) / static_cast<float>(resized - 1);
        const float position = static_cast<float>(i) * scale;
        const Index first = std::min(static_cast<Index>(position), source - 1);
        return {first, std::min(first + 1, source - 1), position - static_cast<float>(first)};
    }
};

template <class Level>
float value_at(const ImageView& image, Index y, Index x, Index channel, Index channels) {
    const auto* pixel = reinterpret_cast<const Level*>(image.place_of(y, x, 0));
    const Index step = image.channel_stride / Index{sizeof(Level)};
    if (image.shape.channels > channels) {
        return static_cast<float>(grey_of(pixel[0], pixel[step], pixel[2 * step]));
    }
    return pixel[image.shape.channels == 1 ? 0 : channel * step];
}

template <class Level>
void convert_whole(const ImageView& image, float* input) {
    const auto [channels, height, width] = image.shape;
    for (Index y = 0; y < height; ++y) {
        for (Index c = 0; c < channels; ++c) {
            const std::uint8_t* row =
                image.origin + y * image.row_stride + c * image.channel_stride;
            for (Index x = 0; x < width; ++x) {
                input[(y * width + x) * channels + c] =
                    level_at<Level>(row + x * image.pixel_stride) / white_level<Level>;
            }
        }
    }
}

template <class Level>
void resize_as_darknet(const ImageView& image, const Placement& place, const Shape& target,
                       float* input) {
    const Side down{image.shape.height, place.resized.height, place.top};
    const Side across{image.shape.width, place.resized.width, place.left};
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
                    return columns.mix(
                        value_at<Level>(image, row, columns.first, c, target.channels),
                        value_at<Level>(image, row, columns.second, c, target.channels));
                };
                input[c] = rows.mix(along(rows.first), along(rows.second)) / white_level<Level>;
            }
        }
    }
}

Placement place_image(const Shape& image, const Shape& target, const Framing& framing) {
    const Shape resized = resized_shape(image, target, framing);
    return {resized, framing.margin(resized.height, target.height),
            framing.margin(resized.width, target.width)};
}

}  // namespace

std::uint8_t to_byte(float value) {
    return static_cast<std::uint8_t>(std::lrint(std::clamp(value, 0.0F, 1.0F) * 255));
}

std::vector<std::uint8_t> to_pixels(const std::vector<float>& values) {
    std::vector<std::uint8_t> pixels(values.size());
    std::transform(values.begin(), values.end(), pixels.begin(), to_byte);
    return pixels;
}

Index Framing::margin(Index resized, Index target) const {
    const Index spare = resized - target;
    const bool rounds_up = crop.rounds_to_even && spare % 4 == 3;
    return -(spare / 2 + (rounds_up ? 1 : 0));
}

Shape resized_shape(const Shape& image, const Shape& target, const Framing& framing) {
    const auto before_crop = [&](Index side) {
        constexpr double slack = 1e-3;  // for a fraction such as 224/232, written to six digits
        return static_cast<Index>(static_cast<double>(side) / framing.crop.fraction + slack);
    };
    const Shape frame{target.channels, before_crop(target.height), before_crop(target.width)};
    if (framing.rule == Resize::stretch) {
        return frame;
    }
    const bool wider = image.width * frame.height > image.height * frame.width;
    if (wider == (framing.rule == Resize::letterbox)) {
        return {0, std::max<Index>(image.height * frame.width / image.width, 1), frame.width};
    }
    return {0, frame.height, std::max<Index>(image.width * frame.height / image.height, 1)};
}

Transform fitting_transform(const Shape& image, const Shape& target, const Framing& framing) {
    const auto [resized, top, left] = place_image(image, target, framing);
    const PixelArea area{{top, top + resized.height}, {left, left + resized.width}};
    return Transform::onto(area.box_in(target));
}

Transform transform_to_image(const Shape& image, const Shape& target, const Framing& framing) {
    const Box place = fitting_transform(image, target, framing)(whole_image);
    return Transform::onto({0.5F, 0.5F, place.width, place.height}).inverse();
}

void fit_image(const ImageView& image, const Shape& target, const Framing& framing, float* input,
               ResizeFilter filter) {
    fit_image(Image::borrowing(image), target, framing, input, filter);
}

void fit_image(const Image& image, const Shape& target, const Framing& framing, float* input,
               ResizeFilter filter) {
    const bool is_deep = image.view.is_deep;
    if (image.full_shape == target && image.view.shape == target && framing.crop.fraction == 1) {
        (is_deep ? convert_whole<float> : convert_whole<std::uint8_t>)(image.view, input);
        return;
    }
    const Placement place = place_image(image.full_shape, target, framing);
    if (filter == ResizeFilter::darknet) {
        is_deep ? resize_as_darknet<float>(image.view, place, target, input)
                : resize_as_darknet<std::uint8_t>(image.view, place, target, input);
        return;
    }
    std::fill_n(input, target.size(), letterbox_grey);
    if (filter == ResizeFilter::bicubic) {
        resize_bicubic(image, place, target, input);
    } else {
        resize_antialiased(image, place, target, input);
    }
}

Shape load_fitted(const ImageFile& file, const Shape& target, const Framing& framing, float* input,
                  ResizeFilter filter, const LevelRanges& levels) {
    NeededShape needed;
    if (filter == ResizeFilter::antialiased) {
        needed = [&](const Shape& full) {
            return resized_shape(full, target, framing);
        };
    }
    const DecodingTurn turn;
    const Image image = load_image(file, target.channels, needed, levels);
    fit_image(image, target, framing, input, filter);
    return image.full_shape;
}

}  // namespace dusknet
