// One Transform moves pixels and labels alike, and its inverse takes them back.

#include "image/resize.h"
#include "image/warp.h"
#include "support/testing.h"

namespace dusknet {
namespace {

constexpr Shape ramp_shape{2, 40, 60};

/// Each pixel holds its own x and y, so a moved one tells where it came from.
Floats coordinate_ramps() {
    Floats levels;
    for (Index i = 0; i < ramp_shape.pixels(); ++i) {
        const Pixel at = pixel_at(ramp_shape, i);
        levels.push_back((static_cast<float>(at.x) + 0.5F) / ramp_shape.width);
        levels.push_back((static_cast<float>(at.y) + 0.5F) / ramp_shape.height);
    }
    return levels;
}

/// Expects each pixel that came from the ramps' middle to lie where `transform` takes that point.
void expect_moved_by(const Transform& transform, const Floats& moved, const Shape& target,
                     float pixels) {
    Index checked = 0;
    for (Index i = 0; i < target.pixels(); ++i) {
        const Pixel at = pixel_at(target, i);
        const Point place{(static_cast<float>(at.x) + 0.5F) / static_cast<float>(target.width),
                          (static_cast<float>(at.y) + 0.5F) / static_cast<float>(target.height)};
        const Point source = transform.inverse()(place);
        if (std::max(std::abs(source.x - 0.5F), std::abs(source.y - 0.5F)) < 0.4F) {
            const Point label = transform(Point{moved[2 * i], moved[2 * i + 1]});
            ASSERT_NEAR(label.x, place.x, pixels / static_cast<float>(target.width));
            ASSERT_NEAR(label.y, place.y, pixels / static_cast<float>(target.height));
            ++checked;
        }
    }
    EXPECT_GT(checked, 50);
}

TEST(Transform, PointsStayOnTheirPixelsWhenWarped) {
    const Floats ramps = coordinate_ramps();
    const Shape target{2, 31, 24};
    for (int seed = 1; seed <= 20; ++seed) {
        const Floats r = random_floats(6, seed);
        const float turn = seed % 2 == 0 ? 0.3F : 0;
        Transform transform{
            {r[0] / 5, r[1] / 5}, {1 + r[2] / 3, turn * r[3]}, {turn * r[4], 1 + r[5] / 3}};
        transform = seed % 3 == 0 ? Transform::mirror().then(transform) : transform;
        Floats moved(target.size());
        warp_image(ImageView::deep(ramp_shape, ramps.data()),
                   transform.pixel_sources(ramp_shape, target), {}, target,
                   PixelArea::all_of(target), moved.data());
        expect_moved_by(transform, moved, target, 1e-3F);
    }
}

TEST(Transform, PointsStayOnTheirPixelsWhenFitted) {
    const Floats ramps = coordinate_ramps();
    const Shape target{2, 23, 30};  // leaves odd margins
    for (const Resize rule : {Resize::crop, Resize::stretch, Resize::letterbox}) {
        Floats fitted(target.size());
        fit_image(ImageView::deep(ramp_shape, ramps.data()), target, rule, fitted.data(),
                  ResizeFilter::antialiased);
        // Between whole pixels, the filter's weights are a little off centre.
        expect_moved_by(fitting_transform(ramp_shape, target, rule), fitted, target, 0.1F);
    }
}

TEST(Transform, ATurnedBoxIsEnclosed) {
    const Transform quarter_turn{{1, 0}, {0, 1}, {-1, 0}};
    const Box box = quarter_turn(Box{0.25F, 0.125F, 0.5F, 0.25F});
    EXPECT_EQ((Floats{box.x, box.y, box.width, box.height}), (Floats{0.875F, 0.25F, 0.25F, 0.5F}));
}

}  // namespace
}  // namespace dusknet
