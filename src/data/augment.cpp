#include "data/augment.h"

#include <cmath>
#include <numbers>

#include "image/resize.h"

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
    cutout_x,
    area
};

/// A sample's random numbers, by what each chooses.
struct RandomChoices {
    Random random;

    /// From 0 to 1.
    float unit(Choice choice) const {
        return random.uniform(static_cast<Index>(choice));
    }

    /// From -1 to 1.
    float signed_unit(Choice choice) const {
        return 2 * unit(choice) - 1;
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

/// The part of an image that the input shows, before it is turned and mirrored.
struct Viewport {
    Point middle;
    Point scale;  // the image's pixels for each of the input's
};

/// With nothing turned on, this is the resizing of fit_image.
Viewport draw_scaled_crop(const Shape& image, const DataSpec& spec, RandomChoices choices) {
    const WholeAugmentation whole = spec.augmentation.whole();
    const Shape& input = spec.input.shape;
    const float stretch = choices.factor(Choice::aspect, whole.aspect);
    const std::optional<Bounds<Index>> crop = whole.crop;
    const Shape resized =
        crop ? with_short_side(image, choices.between(Choice::size, crop->least, crop->most),
                               stretch)
             : resized_shape(scaled(image, 1, stretch), input, spec.input.framing());

    // The middle of the input, in the resized image.
    const auto middle = [&](Index length, Index target, Choice cropping, Choice shifting) {
        const Index spare = length - target;
        const Index first = crop && spare > 0 ? choices.between(cropping, 0, spare) : spare / 2;
        const Index shift = choices.between(shifting, -whole.shift, whole.shift);
        return static_cast<float>(2 * (first + shift) + target - 1) / 2;
    };
    const float middle_y = middle(resized.height, input.height, Choice::crop_y, Choice::shift_y);
    const float middle_x = middle(resized.width, input.width, Choice::crop_x, Choice::shift_x);

    const auto scale = [](Index source, Index length) {
        return static_cast<float>(source - 1) / static_cast<float>(std::max<Index>(length - 1, 1));
    };
    const float scale_y = scale(image.height, resized.height);
    const float scale_x = scale(image.width, resized.width);
    return {{middle_x * scale_x, middle_y * scale_y}, {scale_x, scale_y}};
}

/// A random resized crop: a part of any area from min_area up, anywhere in the image. One that
/// would stick out shrinks until it fits, and keeps its proportions.
Viewport draw_resized_crop(const Shape& image, const DataSpec& spec, RandomChoices choices) {
    const WholeAugmentation whole = spec.augmentation.whole();
    const Shape& input = spec.input.shape;

    // Lengths run between the middles of the first and last pixels, so no background shows.
    const auto span = [](Index length) {
        return static_cast<float>(length - 1);
    };
    const float steps_down = std::max(span(input.height), 1.0F);
    const float steps_across = std::max(span(input.width), 1.0F);
    const float area = blend(*whole.least_area, 1, choices.unit(Choice::area)) *
                       span(image.height) * span(image.width);
    const float ratio = steps_across / steps_down / choices.factor(Choice::aspect, whole.aspect);
    const float height =
        std::min({std::sqrt(area / ratio), span(image.height), span(image.width) / ratio});
    const float width = height * ratio;
    const Point scale{width / steps_across, height / steps_down};

    const auto middle = [&](float part, Index whole, Choice cropping) {
        return blend(part / 2, span(whole) - part / 2, choices.unit(cropping));
    };
    const auto shift = [&](Choice shifting) {
        return static_cast<float>(choices.between(shifting, -whole.shift, whole.shift));
    };
    return {{middle(width, image.width, Choice::crop_x) + shift(Choice::shift_x) * scale.x,
             middle(height, image.height, Choice::crop_y) + shift(Choice::shift_y) * scale.y},
            scale};
}

Transform draw_sources(const Shape& image, const DataSpec& spec, const DistortionKey& key) {
    const RandomChoices choices{key.random};
    const Augmentation& augmentation = spec.augmentation;
    const auto [middle, scale] = augmentation.whole().least_area
                                     ? draw_resized_crop(image, spec, choices)
                                     : draw_scaled_crop(image, spec, choices);
    const float angle = choices.signed_unit(Choice::angle) * augmentation.whole().angle *
                        std::numbers::pi_v<float> / 180;
    const float mirror =
        augmentation.flip && key.mirrors.value_or(choices.signed_unit(Choice::flip) < 0) ? -1 : 1;
    const Point across{mirror * std::cos(angle) * scale.x, mirror * std::sin(angle) * scale.y};
    const Point down{-std::sin(angle) * scale.x, std::cos(angle) * scale.y};
    const Transform from_middle{{static_cast<float>(1 - spec.input.shape.width) / 2,
                                 static_cast<float>(1 - spec.input.shape.height) / 2}};
    return from_middle.then({middle, across, down});
}

/// `side` pixels around `middle`, less those that are beyond either end of `length`.
Range pixels_around(Index middle, Index side, Index length) {
    const Index first = middle - side / 2;
    return {std::max<Index>(first, 0), std::min(first + side, length)};
}

PixelArea draw_cutout(const DataSpec& spec, RandomChoices choices) {
    const auto covered = [&](Choice choice, Index length) {
        return pixels_around(choices.between(choice, 0, length - 1),
                             spec.augmentation.whole().cutout, length);
    };
    return {covered(Choice::cutout_y, spec.input.shape.height),
            covered(Choice::cutout_x, spec.input.shape.width)};
}

void warp_to_input(const ImageView& image, const InputSpec& spec, const Transform& sources,
                   float* input) {
    const float background = spec.resize == Resize::letterbox ? letterbox_grey : 0;
    warp_image(image, sources, {background, ImageEdge::soft}, spec.shape,
               PixelArea::all_of(spec.shape), input);
}

/// Small crops are magnified from an image of no more than three times the input's pixels. In a
/// larger one, sampling would skip pixels of the large crops.
Shape size_for_resized_crops(const Shape& image, const InputSpec& input, float least_area) {
    const Shape plain = resized_shape(image, input.shape, input.framing());
    const double pixels =
        std::max(static_cast<double>(input.shape.pixels()) / std::max<double>(least_area, 1.0 / 3),
                 static_cast<double>(plain.pixels()));
    const double scale = std::sqrt(pixels / static_cast<double>(image.pixels()));
    return scale < 1 ? scaled(image, scale, scale) : image;
}

}  // namespace

ColourChange draw_colour_change(const Augmentation& augmentation, Random random) {
    const RandomChoices choices{random};
    return {.is_wanted = augmentation.changes_colours(),
            .hue = choices.signed_unit(Choice::hue) * augmentation.hue,
            .saturation = choices.factor(Choice::saturation, augmentation.saturation),
            .exposure = choices.factor(Choice::exposure, augmentation.exposure)};
}

Distortion draw_distortion(const Shape& image, const DataSpec& spec, const DistortionKey& key) {
    return {draw_sources(image, spec, key), draw_colour_change(spec.augmentation, key.random),
            draw_cutout(spec, {key.random})};
}

Mixing draw_mixing(Index samples, const DataSpec& spec, Random random) {
    enum Draw : Index { whether, partner, weight, kind, middle_y, middle_x };
    const Augmentation& augmentation = spec.augmentation;
    if (!augmentation.mixes_samples() || random.uniform(whether) < 0.5F) {
        return {};
    }
    const Shape& input = spec.input.shape;
    const Index other = random.below(samples, partner);
    const float share = random.uniform(weight);
    if (!augmentation.whole().cutmix || (augmentation.mixup && random.uniform(kind) < 0.5F)) {
        return {other, PixelArea::all_of(input), share, share};
    }
    const auto covered = [&](Draw middle, Index length) {
        const Index side = std::lround(std::sqrt(share) * static_cast<float>(length));
        return pixels_around(random.below(length, middle), side, length);
    };
    const PixelArea area{covered(middle_y, input.height), covered(middle_x, input.width)};
    const auto pasted = static_cast<float>(area.rows.size() * area.columns.size());
    return {other, area, 1, pasted / static_cast<float>(input.pixels())};
}

PixelArea read_distorted_input(const Samples& samples, Index sample, const DataSpec& spec,
                               const DistortionKey& key, float* input) {
    const Shape& shape = spec.input.shape;
    const std::optional<SharedImage> picture = samples.pixels(sample);
    const bool moves_pixels = spec.augmentation.moves_pixels();
    const bool warps_picture =
        moves_pixels && picture && picture->view.shape.channels == shape.channels;
    const Distortion distortion =
        draw_distortion(warps_picture ? picture->view.shape : shape, spec, key);
    if (warps_picture) {
        warp_to_input(picture->view, spec.input, distortion.sources, input);
    } else {
        picture ? spec.input.fit_levels(picture->view, input) : samples.read(sample, input);
        if (moves_pixels) {
            thread_local std::vector<float> plain;
            plain.assign(input, input + shape.size());
            warp_to_input(ImageView::deep(shape, plain.data()), spec.input, distortion.sources,
                          input);
        }
    }
    distortion.colours.apply(input, shape.pixels(), shape.channels);
    if (picture) {  // other inputs are already as the network takes them
        spec.input.normalization.apply(shape, input);
    }
    return distortion.cutout;
}

void cut_out(const Shape& shape, const PixelArea& area, float* input) {
    for (Index y = area.rows.begin; y < area.rows.end; ++y) {
        std::fill_n(input + offset_of(shape, {0, y, area.columns.begin}),
                    area.columns.size() * shape.channels, 0.0F);
    }
}

void mix_inputs(const Shape& shape, const Mixing& mixing, const float* partner, float* input) {
    const PixelArea& area = mixing.area;
    for (Index y = area.rows.begin; y < area.rows.end; ++y) {
        const Index first = offset_of(shape, {0, y, area.columns.begin});
        for (Index i = first; i < first + area.columns.size() * shape.channels; ++i) {
            input[i] = blend(input[i], partner[i], mixing.input_weight);
        }
    }
}

Shape size_for_training(const Shape& image, const DataSpec& spec) {
    const WholeAugmentation whole = spec.augmentation.whole();
    if (const std::optional<float> least_area = whole.least_area) {
        return size_for_resized_crops(image, spec.input, *least_area);
    }
    const Shape needed = whole.crop ? with_short_side(image, whole.crop->most, 1)
                                    : resized_shape(image, spec.input.shape, spec.input.framing());
    const SceneAugmentation scene = spec.augmentation.scene();
    const float stretch = std::max(whole.aspect, 1 / whole.aspect) * scene.size_factor *
                          std::max(1 + scene.jitter, scene.resize);
    const Shape wanted = scaled({image.channels, needed.height, needed.width}, stretch, stretch);
    return wanted.pixels() < image.pixels() ? wanted : image;
}

}  // namespace dusknet
