#include <stb_image_write.h>

#include "base/files.h"
#include "image/resize.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

using namespace std::string_literals;
using Bytes = std::vector<std::uint8_t>;

/// In levels from 0 to 255.
Floats fitted(const ImageView& image, const Shape& target, Resize rule = Resize::stretch) {
    Floats values(target.size());
    fit_image(image, target, rule, values.data());
    std::for_each(values.begin(), values.end(), [](float& value) { value *= 255; });
    return values;
}

Floats loaded(const std::string& path, Index channels) {
    const Image image = load_image(path, channels);
    return fitted(image.view, image.view.shape);
}

TEST(Resize, IsBilinearWithCornersAligned) {
    const Bytes pixels{0, 90, 180, 240};
    EXPECT_TRUE(all_close(fitted(ImageView::planar({1, 2, 2}, pixels.data()), {1, 3, 4}),
                          Floats{0, 30, 60, 90, 90, 115, 140, 165, 180, 200, 220, 240}, 1e-6));
}

TEST(Resize, NeverDarkensTheLastRow) {
    const Bytes white(200, 255);
    for (Index height = 1; height <= 200; ++height) {
        EXPECT_TRUE(all_close(fitted(ImageView::planar({1, height, 1}, white.data()), {1, 42, 1}),
                              Floats(42, 255), 1e-6));
    }
}

TEST(Resize, CropKeepsTheMiddleAndLetterboxKeepsAll) {
    const Bytes pixels{1, 2, 3, 4, 5, 6, 7, 8};
    const ImageView wide = ImageView::planar({1, 2, 4}, pixels.data());
    EXPECT_TRUE(all_close(fitted(wide, {1, 2, 2}, Resize::crop), Floats{2, 3, 6, 7}, 1e-6));
    Floats boxed(16, 127.5F);
    std::copy(pixels.begin(), pixels.end(), boxed.begin() + 4);
    EXPECT_TRUE(all_close(fitted(wide, {1, 4, 4}, Resize::letterbox), boxed, 1e-6));
}

TEST(Image, ChannelsAreConvertedAndAlphaIsDropped) {
    const Scratch scratch;
    const std::string path = scratch.path("lies.JPG");
    const Bytes pixel{200, 100, 50, 0};
    ASSERT_NE(stbi_write_png(path.c_str(), 1, 1, 4, pixel.data(), 0), 0);
    EXPECT_TRUE(all_close(loaded(path, 3), Floats{200, 100, 50}, 1e-6));
    EXPECT_TRUE(all_close(loaded(path, 1), Floats{124}, 1e-6));
    EXPECT_TRUE(all_close(fitted(ImageView::planar({3, 1, 1}, pixel.data()), {1, 1, 1}),
                          Floats{124}, 1e-6));
    EXPECT_TRUE(
        all_close(loaded(scratch.write("grey", "P5 1 1 255 \x40"), 3), Floats{64, 64, 64}, 1e-6));
}

TEST(Image, EveryEncodingGivesTheSameColour) {
    const std::vector<std::string> paths = list_files("tests/fixtures/images");
    EXPECT_EQ(paths.size(), 20);
    for (const std::string& path : paths) {
        const bool is_lossy = path.ends_with("jpg") || path.ends_with("jpeg.tif") ||
                              path.find("/lossy") != std::string::npos;
        const double rounding = is_lossy ? 0.011 : 1e-6;  // two levels
        EXPECT_TRUE(
            all_close(fitted(load_image(path, 3).view, {3, 1, 1}), Floats{200, 100, 50}, rounding))
            << path;
    }
}

TEST(Image, ExifOrientationTurnsItUpright) {
    // Two rows of three flat 8x8 blocks, which JPEG keeps exactly.
    Bytes pixels;
    for (int i = 0; i < 16 * 24; ++i) {
        pixels.push_back(40 * (1 + i / 24 / 8 * 3 + i % 24 / 8));
    }
    const Scratch scratch;
    ASSERT_NE(stbi_write_jpg(scratch.path("a").c_str(), 24, 16, 1, pixels.data(), 100), 0);
    const std::string jpeg = read_file(scratch.path("a"));
    const std::vector<Floats> upright{{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                      {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                      {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
    for (char orientation = 1; orientation <= 8; ++orientation) {
        const std::string exif = "\xff\xe1\0\x22"s +
                                 "Exif\0\0MM\0\x2a\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0"s +
                                 orientation + std::string(6, '\0');
        const Image image = load_image(scratch.write("b", std::string(jpeg).insert(2, exif)), 1);
        Floats blocks = fitted(image.view, orientation <= 4 ? Shape{1, 2, 3} : Shape{1, 3, 2});
        std::for_each(blocks.begin(), blocks.end(),
                      [](float& value) { value = std::round(value / 40); });
        EXPECT_EQ(blocks, upright[orientation - 1]) << int{orientation};
    }
}

TEST(Image, SavedOnesHaveTheFormatOfTheirName) {
    const Scratch scratch;
    const Bytes planes{1, 2, 30, 40, 250, 251};
    const ImageView image = ImageView::planar({3, 1, 2}, planes.data());
    save_image(image, scratch.path("a.png"));
    EXPECT_TRUE(all_close(loaded(scratch.path("a.png"), 3), Floats{1, 30, 250, 2, 40, 251}, 1e-6));
    save_image(image, scratch.path("a.JPG"));
    EXPECT_EQ(describe_content(read_file(scratch.path("a.JPG"))), "a JPEG image");
}

TEST(Image, CutOffFilesAreRefused) {
    const Scratch scratch;
    const Floats noise = random_floats(Index{32} * 32, 1);
    const auto path = [&](const char* name) {
        return scratch.path(name);
    };
    stbi_write_png(path("png").c_str(), 32, 32, 3, noise.data(), 0);
    stbi_write_jpg(path("jpg").c_str(), 32, 32, 3, noise.data(), 90);
    stbi_write_bmp(path("bmp").c_str(), 32, 32, 3, noise.data());
    stbi_write_tga(path("tga").c_str(), 32, 32, 3, noise.data());
    scratch.write("ppm", "P6 32 32 255 " + bytes_of_values(noise).substr(0, size_t{32} * 32 * 3));
    for (const char* format : {"png", "jpg", "bmp", "tga", "ppm"}) {
        EXPECT_EQ(load_image(path(format), 3).view.shape, (Shape{3, 32, 32}));
        const std::string bytes = read_file(path(format));
        for (const size_t size : {size_t{0}, size_t{10}, bytes.size() * 3 / 4}) {
            EXPECT_TRUE(mentions(
                error_of([&] { load_image(scratch.write("cut", bytes.substr(0, size)), 3); }),
                {"/cut "}))
                << format << size;
        }
    }
}

TEST(Image, HugeOnesAreRefusedBeforeDecoding) {
    const Scratch scratch;
    EXPECT_TRUE(
        mentions(error_of([&] { load_image(scratch.write("a", "P5 20000 20000 255 x"), 1); }),
                 {"20000x20000", "250 megapixels"}));
}

}  // namespace
}  // namespace dusknet
