#include "data/augment_boxes.h"

#include <cmath>

#include "compute/cpu/simd/colours.h"
#include "data/augment.h"
#include "data/window.h"

namespace dusknet {
namespace {

/// Each use of a sample's random numbers has a stream of its own.
enum class SceneDraw { across, down, growth, flip, colours, mosaic, mixup, slide, tiles };

Random stream_for(Random random, SceneDraw use) {
    return random.stream(static_cast<Index>(use));
}

bool tosses_heads(Random random, SceneDraw use) {
    return stream_for(random, use).uniform(0) < 0.5F;
}

/// The part of an image that the input shows if nothing is changed at random.
ImageWindow plain_window(const Shape& image, const InputSpec& input) {
    const Shape resized = resized_shape(image, input.shape, input.resize);
    const auto along = [](Index length, Index target) {
        const Index margin = (target - length) / 2;
        return Interval{static_cast<float>(-margin) / static_cast<float>(length),
                        static_cast<float>(target - margin) / static_cast<float>(length)};
    };
    return {along(resized.width, input.shape.width), along(resized.height, input.shape.height)};
}

/// `jitter` moves each edge by itself. `resize` then moves the left and top edges alike, and the
/// right and bottom ones alike. Both count in fractions of the image, and inwards.
ImageWindow choose_window(const Shape& image, const DataSpec& spec, Random random) {
    const SceneAugmentation& keys = spec.augmentation.scene;
    const float limit = std::max(keys.resize, 1 / keys.resize);
    const float most_inwards = keys.resize < 1 ? 0 : (1 - 1 / limit) / 2;
    const auto move = [&](SceneDraw axis, Index edge) {
        const float growth = stream_for(random, SceneDraw::growth).uniform(edge);
        return keys.jitter * (2 * stream_for(random, axis).uniform(edge) - 1) +
               std::lerp((1 - limit) / 2, most_inwards, growth);
    };
    const auto moved = [&](Interval plain, SceneDraw axis) {
        constexpr float least_length = 0.05F;  // large values of both keys could leave nothing
        const float begin = plain.begin + move(axis, 0);
        return Interval{begin, std::max(plain.end - move(axis, 1), begin + least_length)};
    };
    const ImageWindow plain = plain_window(image, spec.input);
    return {moved(plain.across, SceneDraw::across), moved(plain.down, SceneDraw::down),
            spec.augmentation.flip && tosses_heads(random, SceneDraw::flip)};
}

/// Adds a sample's objects as they lie in the input when `area` shows `window`. They are cut to
/// that area, and dropped if less than a pixel is left.
void add_visible_boxes(const std::vector<LabelledBox>& objects, const ImageWindow& window,
                       const PixelArea& area, const Shape& input, std::vector<LabelledBox>& boxes) {
    const auto in_pixels = [](Interval side, Interval shown, Range pixels) {
        const auto place = [&](float fraction) {
            const float within = std::clamp((fraction - shown.begin) / shown.length(), 0.0F, 1.0F);
            return static_cast<float>(pixels.begin) + within * static_cast<float>(pixels.size());
        };
        return Interval{place(side.begin), place(side.end)};
    };
    const auto width = static_cast<float>(input.width);
    const auto height = static_cast<float>(input.height);
    for (const LabelledBox& object : objects) {
        Box box = object.box;
        box.x = window.is_mirrored ? 1 - box.x : box.x;
        const Interval across = in_pixels({box.left(), box.right()}, window.across, area.columns);
        const Interval down = in_pixels({box.top(), box.bottom()}, window.down, area.rows);
        if (!object.difficult && across.length() >= 1 && down.length() >= 1) {
            boxes.push_back({object.number,
                             {across.middle() / width, down.middle() / height,
                              across.length() / width, down.length() / height}});
        }
    }
}

PixelArea all_of_input(const Shape& input) {
    return {{0, input.height}, {0, input.width}};
}

void recolour_row(const ColourChange& colours, float* pixels, Index count, Index channels) {
    const Index done =
        colours.is_wanted && channels == 3
            ? cpu::recolour_pixels(pixels, count, colours.hue, colours.saturation, colours.exposure)
            : 0;
    colours.apply(pixels + done * channels, count - done, channels);
}

/// Puts together one input from parts of samples.
struct ScenePainter {
    const Samples& samples;
    const DataSpec& spec;
    float* input;
    std::vector<LabelledBox> boxes{};

    void paint(Index sample, Random random) {
        if (spec.augmentation.mosaic && tosses_heads(random, SceneDraw::mosaic)) {
            paint_mosaic(sample, random);
        } else {
            paint_part(sample, choose_window(samples.image_shape(sample), spec, random),
                       all_of_input(spec.input.shape), random);
        }
    }

    void paint_part(Index sample, const ImageWindow& window, const PixelArea& area, Random random) {
        const Shape& shape = spec.input.shape;
        const SharedImage picture = samples.pixels(sample).value();
        const bool is_letterbox = spec.input.resize == Resize::letterbox;
        draw_window(picture.view, window,
                    is_letterbox ? std::optional(letterbox_grey) : std::nullopt, shape, area,
                    input);
        const ColourChange colours =
            draw_colour_change(spec.augmentation, stream_for(random, SceneDraw::colours));
        for (Index y = area.rows.begin; y < area.rows.end; ++y) {
            recolour_row(colours, input + offset_of(shape, {0, y, area.columns.begin}),
                         area.columns.size(), shape.channels);
        }
        add_visible_boxes(samples.targets.boxes_of(sample), window, area, shape, boxes);
    }

    /// Four samples meet at a random point. The first is the one that was asked for.
    void paint_mosaic(Index first_sample, Random random) {
        const Shape& shape = spec.input.shape;
        const Random of_mosaic = stream_for(random, SceneDraw::mosaic);
        const auto part = [&](Index length, Index draw, bool is_first) {
            const auto cut = static_cast<Index>(static_cast<float>(length) *
                                                std::lerp(0.2F, 0.8F, of_mosaic.uniform(draw)));
            return is_first ? Range{0, cut} : Range{cut, length};
        };
        for (Index tile = 0; tile < 4; ++tile) {
            const bool is_top = tile < 2;
            const bool is_left = tile % 2 == 0;
            const PixelArea area{part(shape.height, 1, is_top), part(shape.width, 2, is_left)};
            const Index sample =
                tile == 0 ? first_sample : of_mosaic.below(samples.size(), 2 + tile);
            const Random of_tile = stream_for(random, SceneDraw::tiles).stream(tile);
            const bool slides = tosses_heads(of_tile, SceneDraw::slide);
            ImageWindow window = choose_window(samples.image_shape(sample), spec, of_tile);
            window.across = tile_side(window.across, area.columns, shape.width, is_left, slides);
            window.down = tile_side(window.down, area.rows, shape.height, is_top, slides);
            paint_part(sample, window, area, of_tile);
        }
    }

    /// A tile has the scale that its window would have as a whole input, so it shows only part of
    /// it: the part that ends at the mosaic's meeting point, or at the image's edge if that is
    /// nearer. If it `slides`, the window first moves to the image's other edge.
    static Interval tile_side(Interval window, Range pixels, Index whole, bool is_first,
                              bool slides) {
        const float length = window.length();
        if (slides) {
            window = is_first ? Interval{0, length} : Interval{1 - length, 1};
        }
        const float shown = length * static_cast<float>(pixels.size()) / static_cast<float>(whole);
        const float begin = is_first ? std::max(std::min(window.end, 1.0F) - shown, window.begin)
                                     : std::min(std::max(window.begin, 0.0F), window.end - shown);
        return {begin, begin + shown};
    }
};

}  // namespace

std::vector<LabelledBox> boxes_in_input(const Samples& samples, Index sample,
                                        const InputSpec& input) {
    std::vector<LabelledBox> boxes;
    add_visible_boxes(samples.targets.boxes_of(sample),
                      plain_window(samples.image_shape(sample), input), all_of_input(input.shape),
                      input.shape, boxes);
    return boxes;
}

std::vector<LabelledBox> read_distorted_scene(const Samples& samples, Index sample,
                                              const DataSpec& spec, Random random, float* input) {
    ScenePainter scene{samples, spec, input};
    scene.paint(sample, random);
    if (spec.augmentation.mixup && tosses_heads(random, SceneDraw::mixup)) {
        const Random of_mixup = stream_for(random, SceneDraw::mixup);
        thread_local std::vector<float> other;
        other.resize(spec.input.shape.size());
        scene.input = other.data();
        scene.paint(of_mixup.below(samples.size(), 1), of_mixup.stream(2));
        std::transform(other.begin(), other.end(), input, input,
                       [](float a, float b) { return (a + b) / 2; });
    }
    spec.input.normalization.apply(spec.input.shape, input);
    return std::move(scene.boxes);
}

Index most_boxes_in_scene(const Samples& samples, const Augmentation& augmentation) {
    Index most = 0;
    for (Index i = 0; i < samples.size(); ++i) {
        most = std::max(most, std::ssize(samples.targets.boxes_of(i)));
    }
    return most * (augmentation.mosaic ? 4 : 1) * (augmentation.mixup ? 2 : 1);
}

}  // namespace dusknet
