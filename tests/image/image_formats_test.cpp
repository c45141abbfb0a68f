#include <tiffio.h>

#include "base/files.h"
#include "support/image_files.h"

namespace dusknet {
namespace {

using namespace std::string_literals;

/// Black and white only.
TestImage bilevel_image(const Shape& shape) {
    TestImage image = noise_image(shape);
    for (std::uint8_t& level : image.pixels) {
        level = level < 128 ? 0 : 255;
    }
    return image;
}

/// One row of two 8-bit pixels, with the first and the last colour of a palette that has only one.
std::string bmp_with_short_palette(size_t width = 2, size_t height = 1) {
    const auto field = little_endian_bytes;
    return "BM" + field(62, 8) + field(58, 4) + field(40, 4) + field(width, 4) + field(height, 4) +
           field(1, 2) + field(8, 2) + std::string(24, '\0') + "\3\2\1\0"s + "\0\xff\0\0"s;
}

TEST(Tiff, EveryLayoutGivesTheSamePixels) {
    for (const Index channels : {1, 2, 3, 4}) {
        const TestImage image = noise_image({channels, 21, 35});  // leaves partial tiles and strips
        for (const int bits : {8, 16, 32}) {
            for (const int layout : {0, 1, 2, 3}) {
                const TiffOptions options{bits,
                                          layout % 2 == 1,
                                          layout / 2 == 1,
                                          {{TIFFTAG_COMPRESSION, COMPRESSION_LZW}}};
                EXPECT_EQ(decoded_bytes(tiff_bytes(image, options), channels), image)
                    << channels << " channels of " << bits << " bits in layout " << layout;
            }
        }
    }
}

TEST(Tiff, FaxesAndScansCountFromWhite) {
    const TestImage image = bilevel_image({1, 21, 35});
    TestImage negative = image;
    for (std::uint8_t& level : negative.pixels) {
        level = 255 - level;
    }
    const std::pair white_is_zero{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE};
    const std::pair fax{TIFFTAG_COMPRESSION, COMPRESSION_CCITTFAX4};
    EXPECT_EQ(decoded_bytes(tiff_bytes(image, {.bits = 1}), 1), image);
    EXPECT_EQ(decoded_bytes(tiff_bytes(image, {.bits = 1, .tags = {white_is_zero, fax}}), 1),
              negative);
    EXPECT_EQ(decoded_bytes(tiff_bytes(image, {.tags = {white_is_zero}}), 1), negative);
}

TEST(Tiff, PremultipliedColoursAreRestored) {
    EXPECT_EQ(decoded_bytes(tiff_bytes({{4, 1, 1}, {40, 20, 10, 51}}, {.premultiplied = true}), 4),
              (TestImage{{4, 1, 1}, {200, 100, 50, 51}}));
}

TEST(Tiff, SamplesWithNoKnownScaleAreNamed) {
    const TestImage white{{1, 1, 1}, {255}};
    std::string floats = tiff_bytes(white, {.bits = 32});
    floats.replace(floats.find(bytes_of_values(Floats{1})), 4, bytes_of_values(Floats{900}));
    EXPECT_TRUE(
        mentions(decoding_error(floats), {"TIFF with floats outside 0 to 1", "900", "levels="}));
    EXPECT_TRUE(
        mentions(decoding_error(tiff_bytes(
                     white, {.bits = 16, .tags = {{TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_INT}}})),
                 {"TIFF with signed", "levels="}));
}

TEST(Tiff, CameraRawIsNotTakenForItsPreview) {
    const TestImage image = noise_image({1, 2, 2});
    EXPECT_TRUE(mentions(decoding_error(tiff_bytes(image), "a.NEF"), {"is camera RAW", "convert"}));
    EXPECT_TRUE(mentions(
        decoding_error(tiff_bytes(image, {.tags = {{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_CFA}}}),
                       "a.tif"),
        {"is camera RAW"}));
}

TEST(Webp, AnAnimationGivesItsFirstFrameOnItsCanvas) {
    const auto frame = [](size_t left, const TestImage& pixel) {
        const std::string placing = little_endian_bytes(left / 2, 3) + std::string(13, '\0');
        return webp_chunk("ANMF", placing + webp_bytes(pixel).substr(12));
    };
    constexpr char is_animated_with_alpha = 0x12;
    const std::string chunks = webp_chunk("ANIM", std::string(6, '\0')) +
                               frame(2, {{4, 1, 1}, {1, 2, 3, 4}}) +
                               frame(0, {{4, 1, 1}, {9, 9, 9, 9}});
    EXPECT_EQ(decoded_bytes(extended_webp(is_animated_with_alpha, {4, 1, 3}, chunks), 4),
              (TestImage{{4, 1, 3}, {0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4}}));
}

TEST(ImageFormats, AlphaIsKeptOnlyIfWantedAndNeverMultiplied) {
    const TestImage pixel{{4, 1, 1}, {200, 100, 50, 10}};
    for (const std::string& bytes : {png_bytes(pixel), webp_bytes(pixel), tiff_bytes(pixel)}) {
        EXPECT_EQ(decoded_bytes(bytes, 1), (TestImage{{1, 1, 1}, {124}}));
        EXPECT_EQ(decoded_bytes(bytes, 2), (TestImage{{2, 1, 1}, {124, 10}}));
        EXPECT_EQ(decoded_bytes(bytes, 3), (TestImage{{3, 1, 1}, {200, 100, 50}}));
        EXPECT_EQ(decoded_bytes(bytes, 4), pixel);
    }
}

TEST(ImageFormats, EachIsTurnedUpright) {
    const TestImage image = bilevel_image({4, 2, 3});
    const TestImage grey{{1, 2, 3}, {255, 255, 0, 255, 0, 0}};
    const TestImage colour = noise_image({3, 2, 3});
    const std::vector<std::vector<Index>> sources{
        {0, 1, 2, 3, 4, 5}, {2, 1, 0, 5, 4, 3}, {5, 4, 3, 2, 1, 0}, {3, 4, 5, 0, 1, 2},
        {0, 3, 1, 4, 2, 5}, {3, 0, 4, 1, 5, 2}, {5, 2, 4, 1, 3, 0}, {2, 5, 1, 4, 0, 3}};
    const auto files = [&](int orientation) {
        const std::pair tag{TIFFTAG_ORIENTATION, orientation};
        return std::vector{with_orientation(jpeg_bytes(colour), colour.shape, orientation),
                           with_orientation(png_bytes(colour), colour.shape, orientation),
                           with_orientation(webp_bytes(image), image.shape, orientation),
                           tiff_bytes(colour, {.tags = {tag}}),
                           tiff_bytes(grey, {.bits = 1, .tags = {tag}})};
    };
    const std::vector<std::string> upright = files(1);
    for (int orientation = 2; orientation <= 8; ++orientation) {
        const std::vector<std::string> turned = files(orientation);
        for (size_t i = 0; i < turned.size(); ++i) {
            const TestImage stored = decoded_bytes(upright[i], 1);
            TestImage expected{orientation <= 4 ? Shape{1, 2, 3} : Shape{1, 3, 2}, {}};
            for (const Index source : sources[orientation - 1]) {
                expected.pixels.push_back(stored.pixels[source]);
            }
            EXPECT_EQ(decoded_bytes(turned[i], 1), expected) << "file " << i << ", " << orientation;
        }
    }
}

TEST(ImageFormats, ColoursBeyondAPaletteAreBlack) {
    const TestImage expected{{3, 1, 2}, {1, 2, 3, 0, 0, 0}};
    EXPECT_EQ(decoded_bytes(bmp_with_short_palette(), 3), expected);
    std::string png = png_bytes({{1, 1, 2}, {0, 255}});
    constexpr size_t colour_type = 25;
    constexpr size_t after_header = 33;
    png[colour_type] = 3;
    EXPECT_EQ(decoded_bytes(png.insert(after_header, png_chunk("PLTE", "\1\2\3")), 3), expected);
}

TEST(ImageFormats, ACutFileIsRefusedInSilenceOrHasAllItsPixels) {
    testing::internal::CaptureStderr();
    for (const std::string& path : list_files("tests/fixtures/images")) {
        const std::string bytes = read_file(path);
        const TestImage whole = decoded_bytes(bytes, 4);
        const size_t step = bytes.size() / 40 + 1;
        for (size_t size = (bytes.size() - 1) % step; size < bytes.size(); size += step) {
            const std::string cut = bytes.substr(0, size);
            if (decoding_error(cut) == "no error") {
                EXPECT_EQ(decoded_bytes(cut, 4), whole) << path << " cut to " << size;
            }
        }
    }
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(ImageFormats, TheLimitHoldsInEach) {
    const TestImage small = noise_image({4, 1, 1});
    const std::string side = "\x4e\x20";  // 20,000
    const std::string little_side = little_endian_bytes(20'000, 2);
    const std::string long_side = "\0\0"s + side;
    const std::string little_sides = little_side + little_side;
    std::string jpeg = jpeg_bytes(small);
    jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, side + side);
    std::string tiff = tiff_bytes(small, {.tags = {{TIFFTAG_COMPRESSION, COMPRESSION_LZW}}});
    for (const std::string& entry :
         {"\0\1\3\0\1\0\0\0"s, "\1\1\3\0\1\0\0\0"s, "\x16\1\3\0\1\0\0\0"s}) {
        tiff.replace(tiff.find(entry) + entry.size(), 2, little_side);  // both sides, and a strip's
    }
    const std::string frame =
        webp_chunk("ANMF", std::string(16, '\0') + webp_bytes(small).substr(12));
    const std::string png = png_bytes(small).replace(16, 8, long_side + long_side);
    const std::string webp =
        extended_webp(2, {4, 20'000, 20'000}, webp_chunk("ANIM", std::string(6, '\0')) + frame);
    const std::string bmp = bmp_with_short_palette(20'000, 20'000);
    const std::string gif = "GIF89a" + little_sides + "\0\0\0;"s;
    const std::string tga = "\0\0\2"s + std::string(9, '\0') + little_sides + "\x18\0"s;
    for (const std::string& bytes : {jpeg, tiff, png, webp, bmp, gif, tga}) {
        EXPECT_TRUE(mentions(decoding_error(bytes), {"20000x20000", "250 megapixels"}));
    }
}

TEST(ImageFormats, ThoseThatAreLackingCountAndAreNamed) {
    const std::vector<std::array<std::string, 3>> lacking{
        {"JPEG XL", "a.jxl", "\xff\x0a\x01"},
        {"JPEG XL", "a.jxl", "\0\0\0\x0cJXL \r\n\x87\n"s},
        {"JPEG 2000", "a.jp2", "\0\0\0\x0cjP  \r\n\x87\n"s},
        {"camera RAW", "a.CR2", "II*\0\x10\0\0\0CR\2\0"s},
        {"camera RAW", "a.cr3", "\0\0\0\030ftypcrx \0\0\0\1"s},
        {"OpenEXR", "a.exr", "v/1\1\2"}};
    const Scratch scratch;
    for (const auto& [format, name, bytes] : lacking) {
        EXPECT_TRUE(seems_to_be_image(scratch.write(name, "?"))) << name;
        EXPECT_TRUE(seems_to_be_image(scratch.write("nameless", bytes))) << name;
        EXPECT_TRUE(mentions(decoding_error("?", name), {name, "is " + format, "convert"}));
        EXPECT_TRUE(mentions(decoding_error(bytes, "b.jpg"), {"b.jpg is " + format, "convert"}));
    }
    EXPECT_EQ(decoding_error(jpeg_bytes(noise_image({3, 1, 1})), "really-a-jpeg.heic"), "no error");
}

TEST(ImageFormats, OtherFilesDoNotCount) {
    const Scratch scratch;
    EXPECT_FALSE(seems_to_be_image(scratch.write("README", "BMW and Audi, seen from the front")));
    EXPECT_FALSE(seems_to_be_image(scratch.write("clip.mp4", "\0\0\0\030ftypisom\0\0\0\0"s)));
    EXPECT_FALSE(seems_to_be_image(scratch.write("Thumbs.db", "\xd0\xcf\x11\xe0")));
    EXPECT_FALSE(seems_to_be_image(scratch.write("empty.", "")));
}

}  // namespace
}  // namespace dusknet
