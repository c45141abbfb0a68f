#include <cmath>

#include "image/resize.h"
#include "support/image_files.h"

namespace dusknet {
namespace {

/// In levels from 0 to 255.
template <class Source>
Floats antialiased(const Source& image, const Shape& target, Resize rule = Resize::stretch) {
    Floats values(target.size(), NAN);
    fit_image(image, target, rule, values.data(), ResizeFilter::antialiased);
    for (float& value : values) {
        value *= 255;
    }
    return values;
}

/// The plain twin: every source pixel is weighed for every target pixel.
Doubles plain_antialiased(const TestImage& image, const Shape& target, Resize rule) {
    const Shape resized = resized_shape(image.shape, target, rule);
    const auto weight = [](Index source, Index sources, Index at, Index size) {
        const double scale = static_cast<double>(sources) / static_cast<double>(size);
        const double distance =
            static_cast<double>(source) + 0.5 - (static_cast<double>(at) + 0.5) * scale;
        return std::max(1 - std::abs(distance) / std::max(scale, 1.0), 0.0);
    };
    Doubles values(target.size(), 255 * letterbox_grey);
    for (Index i = 0; i < target.size(); ++i) {
        const Pixel pixel = pixel_at(target, i / target.channels);
        const Index y = pixel.y - (target.height - resized.height) / 2;
        const Index x = pixel.x - (target.width - resized.width) / 2;
        if (y < 0 || y >= resized.height || x < 0 || x >= resized.width) {
            continue;
        }
        double sum = 0;
        double total = 0;
        for (Index j = 0; j < image.shape.pixels(); ++j) {
            const Pixel from = pixel_at(image.shape, j);
            const double share = weight(from.y, image.shape.height, y, resized.height) *
                                 weight(from.x, image.shape.width, x, resized.width);
            sum += share * image.pixels[j * target.channels + i % target.channels];
            total += share;
        }
        values[i] = sum / total;
    }
    return values;
}

double rms_difference(const Floats& a, const Floats& b) {
    double sum = 0;
    for (size_t i = 0; i < a.size(); ++i) {
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    }
    return std::sqrt(sum / static_cast<double>(a.size()));
}

constexpr std::array every_resize_rule{Resize::crop, Resize::stretch, Resize::letterbox};

TEST(Antialias, GivesWhatPillowGives) {
    TestImage image{{1, 5, 7}, {}};
    for (int i = 0; i < 35; ++i) {
        image.pixels.push_back(i * 37 % 256);
    }
    // From Image.resize with BILINEAR in mode "F", to three decimals.
    EXPECT_TRUE(all_close(antialiased(image.view(), {1, 2, 3}),
                          Doubles{34.714, 114, 193.286, 40.714, 120, 199.286}, 1e-5));
    ImageView corner = image.view();
    corner.shape = {1, 2, 2};
    EXPECT_TRUE(all_close(
        antialiased(corner, {1, 3, 5}),
        Doubles{0, 3.7, 18.5, 33.3, 37, 1.5, 5.2, 20, 34.8, 38.5, 3, 6.7, 21.5, 36.3, 40}, 2e-5));
}

TEST(Antialias, MatchesItsPlainTwinForEveryRule) {
    for (const Shape& shape : {Shape{3, 37, 23}, Shape{1, 1, 40}, Shape{4, 5, 3}, Shape{2, 1, 1}}) {
        const TestImage image = noise_image(shape);
        for (const Shape& target :
             {Shape{shape.channels, 7, 10}, Shape{shape.channels, 1, 1}, shape}) {
            for (const Resize rule : every_resize_rule) {
                EXPECT_TRUE(all_close(antialiased(image.view(), target, rule),
                                      plain_antialiased(image, target, rule), 1e-5))
                    << shape.text() << " to " << target.text();
            }
        }
    }
}

TEST(Antialias, TakesAnyStrides) {
    const TestImage memory = noise_image({3, 30, 30});
    const std::uint8_t* first = memory.pixels.data();
    const Shape shape{3, 13, 29};
    for (const ImageView& view :
         {ImageView::planar(shape, first), ImageView{shape, first + 87, 90, -3, 1},  // mirrored
          ImageView{shape, first + 2610, 3, -90, 1},                                 // on its side
          ImageView{shape, first + 2699, -30, -1, -900},  // all backwards
          ImageView{shape, first + 2, 120, 4, -1}}) {     // BGR with padding
        const TestImage packed{shape, view.interleaved_copy()};
        for (const Resize rule : every_resize_rule) {
            EXPECT_TRUE(all_close(antialiased(view, {3, 6, 5}, rule),
                                  plain_antialiased(packed, {3, 6, 5}, rule), 1e-5));
        }
    }
}

TEST(Antialias, ConvertsBetweenGreyAndColour) {
    const TestImage colour{{3, 1, 2}, {220, 90, 40, 180, 110, 60}};
    EXPECT_TRUE(all_close(antialiased(colour.view(), {1, 1, 1}),
                          Doubles{(77 * 200 + 150 * 100 + 29 * 50) / 256.0}, 1e-6));
    const TestImage grey{{1, 1, 2}, {10, 30}};
    EXPECT_TRUE(all_close(antialiased(grey.view(), {3, 1, 1}), Doubles{20, 20, 20}, 1e-6));
}

TEST(Antialias, AJpegIsReducedOnlyWhileThereIsEnoughToSpare) {
    const Scratch scratch;
    const TestImage image = wavy_image({3, 97, 193}, 0);
    const std::string path =
        scratch.write("a", with_orientation(jpeg_bytes(image), image.shape, 6));
    const Shape upright{3, 193, 97};
    const auto decoded_shape = [&](const std::string& file, const Shape& least) {
        const Image decoded = load_image(file, 3, [&](const Shape& full) {
            EXPECT_EQ(full, upright);
            return least;
        });
        EXPECT_EQ(decoded.full_shape, upright);
        return decoded.view.shape;
    };
    EXPECT_EQ(decoded_shape(path, {3, 16, 8}), (Shape{3, 25, 13}));
    EXPECT_EQ(decoded_shape(path, {3, 16, 9}), (Shape{3, 49, 25}));
    EXPECT_EQ(decoded_shape(path, {3, 64, 1}), (Shape{3, 97, 49}));
    EXPECT_EQ(decoded_shape(path, {3, 65, 1}), upright);
    EXPECT_EQ(decoded_shape(scratch.write("b", png_bytes(noise_image(upright))), {3, 1, 1}),
              upright);
}

TEST(Antialias, AReducedJpegKeepsTheGeometryOfTheFullOne) {
    const Scratch scratch;
    const TestImage image = wavy_image({3, 305, 417}, 40);  // one pixel more than whole blocks
    const std::string jpeg = jpeg_bytes(image);
    const Shape target{3, 22, 24};
    for (int orientation = 1; orientation <= 8; ++orientation) {
        const std::string path =
            scratch.write("a", with_orientation(jpeg, image.shape, orientation));
        const Image full = load_image(path, 3);
        for (const Resize rule : every_resize_rule) {
            Floats input(target.size());
            EXPECT_EQ(load_fitted(path, target, rule, input.data(), ResizeFilter::antialiased),
                      full.view.shape);
            for (float& value : input) {
                value *= 255;
            }
            // Blocks differ from a triangle by about a level. A shift of one pixel adds two.
            const double error = rms_difference(input, antialiased(full, target, rule));
            EXPECT_LT(error, 1.3) << orientation;
            EXPECT_GT(error, 0) << "it was not reduced";
        }
    }
}

TEST(Antialias, DarknetsFilterSeesEveryPixelOfAJpeg) {
    const Scratch scratch;
    const std::string path = scratch.write("a", jpeg_bytes(noise_image({3, 100, 120})));
    const Shape target{3, 5, 5};
    Floats found(target.size());
    Floats expected(target.size());
    EXPECT_EQ(load_fitted(path, target, Resize::crop, found.data()), (Shape{3, 100, 120}));
    fit_image(load_image(path, 3).view, target, Resize::crop, expected.data());
    EXPECT_EQ(found, expected);
}

}  // namespace
}  // namespace dusknet
