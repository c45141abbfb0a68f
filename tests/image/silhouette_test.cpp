// Silhouettes and turned boxes, against plain grids of pixels.

#include "image/silhouette.h"

#include <numbers>

#include "base/random.h"
#include "image/turned_box.h"
#include "support/testing.h"

namespace dusknet {
namespace {

constexpr Shape speckled{1, 13, 17};

std::vector<bool> speckles(Index seed) {
    return transformed(indices_below(speckled.pixels()),
                       [&](Index i) { return Random{}.stream(seed).below(10, i) < 2 + seed % 7; });
}

Silhouette silhouette_of_grid(const std::vector<bool>& grid) {
    Silhouette pixels;
    for (Index i = 0; i < speckled.pixels(); ++i) {
        const Index x = i % speckled.width;
        pixels.add(i / speckled.width, {x, grid[i] ? x + 1 : x});
    }
    return pixels;
}

std::vector<bool> grid_of_silhouette(const Silhouette& pixels) {
    return transformed(indices_below(speckled.pixels()), [&](Index i) {
        return pixels.contains(i / speckled.width, i % speckled.width);
    });
}

TEST(Silhouette, SetsOfPixelsAgreeWithGrids) {
    for (Index seed = 0; seed < 50; ++seed) {
        const std::vector<bool> a = speckles(seed);
        const std::vector<bool> b = speckles(seed + 100);
        const Silhouette first = silhouette_of_grid(a);
        const Silhouette second = silhouette_of_grid(b);
        const std::vector<Index> all = indices_below(speckled.pixels());
        EXPECT_EQ(grid_of_silhouette(first), a);
        EXPECT_EQ(first.area(), std::ranges::count(a, true));
        EXPECT_EQ(first.area_shared_with(second),
                  std::ranges::count_if(all, [&](Index i) { return a[i] && b[i]; }));
        EXPECT_EQ(grid_of_silhouette(first.united_with(second)),
                  transformed(all, [&](Index i) { return a[i] || b[i]; }));
        EXPECT_EQ(grid_of_silhouette(first.scaled({3, 2}, {6, 4}).scaled({1.0 / 3, 0.5}, {-2, -2})),
                  a);
    }
}

TEST(Silhouette, OutlinesKeepEveryPartAndHole) {
    for (Index seed = 0; seed < 50; ++seed) {
        const std::vector<bool> grid = speckles(seed);
        const Polygon one = bridged(silhouette_of_grid(grid).outlines());
        EXPECT_EQ(grid_of_silhouette(Silhouette::of_polygon(one, speckled)), grid) << seed;
    }
}

TEST(Silhouette, PartsTouchNowhere) {
    Silhouette pixels;
    for (const auto& [y, columns] :
         {std::pair{0, Range{0, 1}}, {0, {4, 5}}, {0, {7, 9}}, {1, {1, 4}}, {3, {1, 4}}}) {
        pixels.add(y, columns);
    }
    std::vector<Index> areas = transformed(pixels.parts(), &Silhouette::area);
    std::ranges::sort(areas);
    EXPECT_EQ(areas, (std::vector<Index>{2, 3, 5}));
}

TEST(Silhouette, ASimplifiedOutlineCoversNearlyTheSame) {
    constexpr Shape image{1, 200, 200};
    const Silhouette pixels =
        Silhouette::of_polygon(TurnedBox{{100, 90}, 120, 60, 0.5}.corners(), image);
    const Polygon corners = simplified(pixels.outlines()[0], 0.75);
    const Silhouette again = Silhouette::of_polygon(corners, image);
    EXPECT_NEAR(pixels.area(), 7200, 0.1 * 360);  // each edge may be rounded by a tenth of a pixel
    EXPECT_LT(corners.size(), pixels.runs().size());
    EXPECT_LT(pixels.united_with(again).area() - pixels.area_shared_with(again), 100);
}

TEST(TurnedBox, IsFoundFromItsCornersAndOverlapsAsItsPixelsDo) {
    constexpr Shape image{1, 600, 600};
    const auto draw = [](Index seed) {
        const Random random = Random{}.stream(seed);
        const double width = 40 + 200 * random.uniform(2);
        return TurnedBox{{250 + 100 * random.uniform(0), 250 + 100 * random.uniform(1)},
                         width,
                         seed % 3 == 0 ? width : 40 + 200 * random.uniform(3),
                         seed % 4 == 0 ? std::numbers::pi / 2 * static_cast<double>(seed) / 4
                                       : 7 * random.uniform(4)};
    };
    for (Index seed = 0; seed < 30; ++seed) {
        const TurnedBox box = draw(seed);
        const double area = box.width * box.height;
        for (const TurnedBox& found :
             {TurnedBox::around(box.corners()), TurnedBox::like(box.corners())}) {
            EXPECT_NEAR(found.width * found.height, area, 1e-6);
            EXPECT_NEAR(area_in_both(found.corners(), box.corners()), area, 1e-6);
        }
        const Polygon other = draw(seed + 1).corners();
        EXPECT_NEAR(area_in_both(box.corners(), other),
                    Silhouette::of_polygon(box.corners(), image)
                        .area_shared_with(Silhouette::of_polygon(other, image)),
                    2 * std::sqrt(area));
    }
}

}  // namespace
}  // namespace dusknet
