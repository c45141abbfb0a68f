#include "data/scene.h"

#include <cmath>
#include <numbers>

#include "compute/cpu/simd/colours.h"
#include "data/augment.h"
#include "image/resize.h"

namespace dusknet {
namespace {

Transform turn_about_middle(const Shape& image, float degrees) {
    const float radians = degrees * std::numbers::pi_v<float> / 180;
    const float aspect = static_cast<float>(image.width) / static_cast<float>(image.height);
    return Transform{{-0.5F, -0.5F}}.then({{0.5F, 0.5F},
                                           {std::cos(radians), std::sin(radians) * aspect},
                                           {-std::sin(radians) / aspect, std::cos(radians)}});
}

/// From an image to the input, which shows a window of it. `jitter` moves each edge of that by
/// itself. `resize` then moves the left and top edges alike, and the right and bottom ones alike.
/// Both count in fractions of the image, and inwards.
Transform choose_transform(const Shape& image, const DataSpec& spec, bool may_flip, Random random) {
    const SceneAugmentation keys = spec.augmentation.scene();
    const float limit = std::max(keys.resize, 1 / keys.resize);
    const float most_inwards = keys.resize < 1 ? 0 : (1 - 1 / limit) / 2;
    const auto move = [&](SceneDraw axis, Index edge) {
        const float growth = stream_for(random, SceneDraw::growth).uniform(edge);
        return keys.jitter * (2 * stream_for(random, axis).uniform(edge) - 1) +
               std::lerp((1 - limit) / 2, most_inwards, growth);
    };
    const auto moved = [&](float begin, float end, SceneDraw axis) {
        constexpr float least_length = 0.05F;  // large values of both keys could leave nothing
        begin += move(axis, 0);
        return std::pair(begin, std::max(end - move(axis, 1), begin + least_length));
    };
    const Box plain =
        fitting_transform(image, spec.input.shape, spec.input.framing()).inverse()(whole_image);
    const auto [left, right] = moved(plain.left(), plain.right(), SceneDraw::across);
    const auto [top, bottom] = moved(plain.top(), plain.bottom(), SceneDraw::down);
    const Transform zoom = Transform::onto(box_between(left, top, right, bottom)).inverse();
    const bool flips = may_flip && tosses_heads(random, SceneDraw::flip);
    const Transform upright = flips ? Transform::mirror().then(zoom) : zoom;
    const float degrees = keys.angle * (2 * stream_for(random, SceneDraw::angle).uniform(0) - 1);
    return degrees == 0 ? upright : upright.then(turn_about_middle(spec.input.shape, degrees));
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
    bool may_flip;
    std::vector<ScenePart> parts{};

    void paint(Index sample, Random random) {
        if (spec.augmentation.scene().mosaic && tosses_heads(random, SceneDraw::mosaic)) {
            paint_mosaic(sample, random);
        } else {
            paint_part(sample,
                       choose_transform(samples.image_shape(sample), spec, may_flip, random),
                       PixelArea::all_of(spec.input.shape), random);
        }
    }

    void paint_part(Index sample, const Transform& transform, const PixelArea& area,
                    Random random) {
        const Shape& shape = spec.input.shape;
        const SharedImage picture = samples.pixels(sample).value();
        const bool is_letterbox = spec.input.resize == Resize::letterbox;
        warp_image(picture.view, transform.pixel_sources(picture.view.shape, shape),
                   {is_letterbox ? std::optional(letterbox_grey) : std::nullopt, ImageEdge::sharp},
                   shape, area, input);
        const ColourChange colours =
            draw_colour_change(spec.augmentation, stream_for(random, SceneDraw::colours));
        for (Index y = area.rows.begin; y < area.rows.end; ++y) {
            recolour_row(colours, input + offset_of(shape, {0, y, area.columns.begin}),
                         area.columns.size(), shape.channels);
        }
        parts.push_back({sample, transform, area});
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
            const Transform alone =
                choose_transform(samples.image_shape(sample), spec, may_flip, of_tile);
            const Box image = alone(whole_image);
            const Box shown = area.box_in(shape);
            const Point shift{
                tile_shift(image.left(), image.right(), shown.width, is_left, slides),
                tile_shift(image.top(), image.bottom(), shown.height, is_top, slides)};
            paint_part(sample, alone.then({shift}), area, of_tile);
        }
    }

    /// A tile has the scale that its image would have alone, from `begin` to `end` of the input. It
    /// shows the part that ends at the mosaic's meeting point, or at the image's edge if that is
    /// nearer. If it `slides`, the image's other edge first moves to the input's.
    static float tile_shift(float begin, float end, float shown, bool is_first, bool slides) {
        const float slide = slides ? (is_first ? -begin : 1 - end) : 0;
        return slide + (is_first ? std::min(shown - std::min(end + slide, 1.0F), 0.0F)
                                 : std::max(1 - shown - std::max(begin + slide, 0.0F), 0.0F));
    }
};

}  // namespace

std::vector<ScenePart> paint_scene(const Samples& samples, Index sample, const DataSpec& spec,
                                   Random random, float* input, bool can_mirror) {
    ScenePainter painter{samples, spec, input, can_mirror && spec.augmentation.flip};
    painter.paint(sample, random);
    return std::move(painter.parts);
}

}  // namespace dusknet
