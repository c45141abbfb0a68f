#include "data/augment.h"

#include <array>
#include <cmath>
#include <numbers>

#include "data/image/resize.h"

namespace dusknet {
namespace {

/// Each choice has a draw of its own, so turning one on does not change the others.
enum class Choice {
    aspect,
    size,
    angle,
    crop_y,
    crop_x,
    shift_y,
    shift_x,
    flip,
    hue,
    saturation,
    exposure,
    cutout_y,
    cutout_x
};

struct Dice {
    Random random;

    /// From -1 to 1.
    float signed_unit(Choice choice) const {
        return 2 * random.uniform(static_cast<Index>(choice)) - 1;
    }

    /// Both ends included.
    Index between(Choice choice, Index least, Index most) const {
        return least + random.below(most - least + 1, static_cast<Index>(choice));
    }

    float factor(Choice choice, float limit) const {
        return random.factor(limit, static_cast<Index>(choice));
    }
};

Shape scaled(const Shape& image, double down, double across) {
    const auto side = [](Index length, double factor) {
        return std::max<Index>(std::llround(static_cast<double>(length) * factor), 1);
    };
    return {image.channels, side(image.height, down), side(image.width, across)};
}

Shape with_short_side(const Shape& image, Index side, double stretch) {
    const double scale =
        static_cast<double>(side) /
        std::min(static_cast<double>(image.height), static_cast<double>(image.width) * stretch);
    return scaled(image, scale, scale * stretch);
}

/// Where in the image each pixel of the input comes from: corner + y * down + x * across.
struct Warp {
    struct Point {
        float y;
        float x;
    };

    Point corner;
    Point down;
    Point across;
};

/// With nothing turned on, this is the resizing of fit_image.
Warp choose_warp(const Shape& image, const DataSpec& spec, Dice dice) {
    const Augmentation& augmentation = spec.augmentation;
    const Shape& input = spec.input.shape;
    const float stretch = dice.factor(Choice::aspect, augmentation.aspect);
    const std::optional<Bounds<Index>>& crop = augmentation.crop;
    const Shape resized =
        crop ? with_short_side(image, dice.between(Choice::size, crop->least, crop->most), stretch)
             : resized_shape(scaled(image, 1, stretch), input, spec.input.resize);

    // The middle of the input, in the resized image.
    const auto middle = [&](Index length, Index target, Choice cropping, Choice shifting) {
        const Index spare = length - target;
        const Index first = crop && spare > 0 ? dice.between(cropping, 0, spare) : spare / 2;
        const Index shift = dice.between(shifting, -augmentation.shift, augmentation.shift);
        return static_cast<float>(2 * (first + shift) + target - 1) / 2;
    };
    const float middle_y = middle(resized.height, input.height, Choice::crop_y, Choice::shift_y);
    const float middle_x = middle(resized.width, input.width, Choice::crop_x, Choice::shift_x);

    const auto scale = [](Index source, Index length) {
        return static_cast<float>(source - 1) / static_cast<float>(std::max<Index>(length - 1, 1));
    };
    const float scale_y = scale(image.height, resized.height);
    const float scale_x = scale(image.width, resized.width);
    const float angle =
        dice.signed_unit(Choice::angle) * augmentation.angle * std::numbers::pi_v<float> / 180;
    const float mirror = augmentation.flip && dice.signed_unit(Choice::flip) < 0 ? -1 : 1;
    const Warp::Point down{std::cos(angle) * scale_y, -std::sin(angle) * scale_x};
    const Warp::Point across{mirror * std::sin(angle) * scale_y,
                             mirror * std::cos(angle) * scale_x};
    const float half_height = static_cast<float>(input.height - 1) / 2;
    const float half_width = static_cast<float>(input.width - 1) / 2;
    return {{middle_y * scale_y - half_height * down.y - half_width * across.y,
             middle_x * scale_x - half_height * down.x - half_width * across.x},
            down,
            across};
}

/// Bilinear sampling. value(y, x, channel) reads the image, and beyond it lies the background.
template <class Value>
void resample(const Shape& image, const Value& value, const DataSpec& spec, Dice dice,
              float* input) {
    const auto [corner, down, across] = choose_warp(image, spec, dice);
    const float background = spec.input.resize == Resize::letterbox ? letterbox_grey : 0;
    const auto at = [&](Index y, Index x, Index channel) {
        const bool inside = y >= 0 && y < image.height && x >= 0 && x < image.width;
        return inside ? value(y, x, channel) : background;
    };
    const auto mix = [](float a, float b, float fraction) {
        return a + fraction * (b - a);
    };
    const auto floor = [](float position) {
        const auto whole = static_cast<Index>(position);
        return whole - (static_cast<float>(whole) > position ? 1 : 0);
    };
    for (Index row = 0; row < spec.input.shape.height; ++row) {
        for (Index column = 0; column < spec.input.shape.width; ++column) {
            const auto i = static_cast<float>(row);
            const auto j = static_cast<float>(column);
            const float y = corner.y + i * down.y + j * across.y;
            const float x = corner.x + i * down.x + j * across.x;
            const Index top = floor(y);
            const Index left = floor(x);
            const float rightwards = x - static_cast<float>(left);
            for (Index c = 0; c < image.channels; ++c) {
                *input++ = mix(mix(at(top, left, c), at(top, left + 1, c), rightwards),
                               mix(at(top + 1, left, c), at(top + 1, left + 1, c), rightwards),
                               y - static_cast<float>(top));
            }
        }
    }
}

/// In HSV: adds to the hue, in turns, and multiplies the saturation and the value.
void recolour(float* rgb, float hue_shift, float saturation, float exposure) {
    const auto [least, most] = std::minmax({rgb[0], rgb[1], rgb[2]});
    const float chroma = most - least;
    float hue = 0;  // in sixths of a turn
    if (chroma > 0) {
        const int top = rgb[0] == most ? 0 : (rgb[1] == most ? 1 : 2);
        hue = static_cast<float>(2 * top) + (rgb[(top + 1) % 3] - rgb[(top + 2) % 3]) / chroma;
    }
    for (int channel = 0; channel < 3; ++channel) {
        float place = hue + 6 * hue_shift + static_cast<float>(17 - 2 * channel);
        const int turns = static_cast<int>(place) / 6;
        place -= static_cast<float>(6 * turns);
        const float lack = std::clamp(std::min(place, 4 - place), 0.0F, 1.0F);
        rgb[channel] = std::clamp(exposure * (most - saturation * chroma * lack), 0.0F, 1.0F);
    }
}

}  // namespace

ColourChange::ColourChange(const Augmentation& augmentation, Random random)
    : is_wanted_(augmentation.changes_colours()),
      hue_(Dice{random}.signed_unit(Choice::hue) * augmentation.hue),
      saturation_(Dice{random}.factor(Choice::saturation, augmentation.saturation)),
      exposure_(Dice{random}.factor(Choice::exposure, augmentation.exposure)) {}

void ColourChange::apply(float* pixels, Index count, Index channels) const {
    for (float* pixel = pixels; is_wanted_ && pixel < pixels + count * channels;
         pixel += channels) {
        if (channels >= 3) {
            recolour(pixel, hue_, saturation_, exposure_);
        } else {
            *pixel = std::min(*pixel * exposure_, 1.0F);
        }
    }
}

void read_distorted_input(const Samples& samples, Index sample, const DataSpec& spec, Random random,
                          float* input) {
    const Shape& shape = spec.input.shape;
    const std::optional<SharedImage> picture = samples.pixels(sample);
    if (!spec.augmentation.moves_pixels()) {
        picture ? spec.input.fit(picture->view, input) : samples.read(sample, input);
    } else if (picture && picture->view.shape.channels == shape.channels) {
        const auto value = [view = picture->view](Index y, Index x, Index channel) {
            const Index at =
                y * view.row_stride + x * view.pixel_stride + channel * view.channel_stride;
            return static_cast<float>(view.origin[at]) * (1.0F / 255);
        };
        resample(picture->view.shape, value, spec, {random}, input);
    } else {
        thread_local std::vector<float> plain;
        plain.resize(shape.size());
        samples.read(sample, plain.data());
        const auto value = [&, values = plain.data()](Index y, Index x, Index channel) {
            return values[offset_of(shape, {0, y, x}) + channel];
        };
        resample(shape, value, spec, {random}, input);
    }
    ColourChange(spec.augmentation, random).apply(input, shape.pixels(), shape.channels);
}

void cut_out(const DataSpec& spec, Random random, float* input) {
    const Index side = spec.augmentation.cutout;
    const Shape& shape = spec.input.shape;
    const auto covered = [&](Choice choice, Index length) {
        const Index first = Dice{random}.between(choice, 0, length - 1) - side / 2;
        return Range{std::max<Index>(first, 0), std::min(first + side, length)};
    };
    const Range rows = covered(Choice::cutout_y, shape.height);
    const Range columns = covered(Choice::cutout_x, shape.width);
    for (Index y = rows.begin; y < rows.end; ++y) {
        std::fill_n(input + offset_of(shape, {0, y, columns.begin}),
                    columns.size() * shape.channels, 0.0F);
    }
}

Shape size_for_training(const Shape& image, const DataSpec& spec) {
    const Augmentation& augmentation = spec.augmentation;
    const Shape needed = augmentation.crop
                             ? with_short_side(image, augmentation.crop->most, 1)
                             : resized_shape(image, spec.input.shape, spec.input.resize);
    const SceneAugmentation& scene = augmentation.scene;
    const float stretch = std::max(augmentation.aspect, 1 / augmentation.aspect) *
                          scene.size_factor * std::max(1 + scene.jitter, scene.resize);
    const Shape wanted = scaled({image.channels, needed.height, needed.width}, stretch, stretch);
    return wanted.pixels() < image.pixels() ? wanted : image;
}

}  // namespace dusknet
