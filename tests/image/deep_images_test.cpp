// Images of more than 8 bits, and TIFFs of several bands.

#include <fmt/format.h>
#include <tiffio.h>

#include <cmath>

#include "base/files.h"
#include "data/batch_reader.h"
#include "data/data_set.h"
#include "data/input_array.h"
#include "image/levels.h"
#include "image/resize.h"
#include "image/warp.h"
#include "support/deep_files.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

const LevelRanges thermal_range{{7500, 7700}};

Floats levels_of(const Image& image) {
    const std::vector<std::uint8_t> bytes = image.view.interleaved_copy();
    Floats levels(bytes.size() / sizeof(float));
    std::memcpy(levels.data(), bytes.data(), bytes.size());
    return levels;
}

LevelRanges range_of(const std::vector<DeepImage>& images) {
    std::vector<LevelSpreads> spreads;
    spreads.reserve(images.size());
    for (const DeepImage& image : images) {
        spreads.push_back(measure_levels(image.view()));
    }
    return choose_levels(spreads);
}

DataSpec deep_spec(const std::string& keys) {
    return architecture_of("[net] width=8 height=8 " + keys + " [connected] output=2 [softmax]")
        .data;
}

TEST(DeepImages, AnArrayOfWideIntegersIsMappedByTheLevels) {
    const std::vector<std::uint16_t> levels(64, 7650);
    const Array array("x", bytes_of_values(levels), 0, {ElementType::Kind::unsigned_integer, 2},
                      {1, 8, 8});
    Floats input(64);
    InputArray(array, deep_spec("channels=1 levels=7500,7700 mean=0.5").input)
        .read(0, input.data());
    EXPECT_EQ(input, Floats(64, 0.25F));
}

TEST(DeepImages, EachFormatGivesAllItsBits) {
    const DeepImage image{{1, 2, 3}, {7500, 7501, 7600, 7700, 0, 65'535}};
    const Floats expected{0, 0.005F, 0.5F, 1, -1, 2};
    for (const std::string& bytes :
         {deep_png_bytes(image), deep_pnm_bytes(image), stack_bytes({{image, 16}}),
          stack_bytes({{image, 32, SAMPLEFORMAT_INT}}), stack_bytes({{image, 32}}),
          stack_bytes({{image, 32, SAMPLEFORMAT_IEEEFP}}),
          stack_bytes({{image, 64, SAMPLEFORMAT_IEEEFP}})}) {
        EXPECT_EQ(levels_of(load_image({"a", bytes}, 1, {}, thermal_range)), expected);
        EXPECT_EQ(levels_of(load_image({"a", bytes}, 3, {}, thermal_range))[5], 0.005F);
    }
    const std::string scan = stack_bytes({{{{1, 1, 2}, {-1000, 500}}, 16, SAMPLEFORMAT_INT}});
    EXPECT_EQ(levels_of(load_image({"a", scan}, 1, {}, {{-1000, 1000}})), (Floats{0, 0.75F}));
    const std::string holed = stack_bytes({{{{1, 1, 1}, {NAN}}, 32, SAMPLEFORMAT_IEEEFP}});
    EXPECT_EQ(levels_of(load_image({"a", holed}, 1, {}, thermal_range)), Floats{-1});
}

TEST(DeepImages, ANetworkWithoutLevelsTakesTheHighByte) {
    const DeepImage image{{1, 1, 3}, {7500, 7700, 65'535}};
    for (const std::string& bytes : {deep_png_bytes(image), stack_bytes({{image, 16}})}) {
        EXPECT_EQ(decoded_bytes(bytes, 1), (TestImage{image.shape, {29, 30, 255}}));
    }
    const std::string plain = png_bytes({{1, 1, 1}, {51}});
    EXPECT_FALSE(load_image({"a", plain}, 1, {}, thermal_range).view.is_deep);
}

TEST(DeepImages, TheyAreResizedAsBytesAre) {
    for (const Index channels : {1, 3, 5}) {
        const TestImage bytes = wavy_image({channels, 23, 31}, 5);
        DeepImage deep{bytes.shape, {bytes.pixels.begin(), bytes.pixels.end()}};
        std::ranges::for_each(deep.levels, [](float& level) { level /= 255; });
        const Shape target{channels, 8, 9};
        Floats expected(target.size());
        Floats found(target.size());
        for (const auto filter :
             {ResizeFilter::darknet, ResizeFilter::antialiased, ResizeFilter::bicubic}) {
            fit_image(bytes.view(), target, Resize::letterbox, expected.data(), filter);
            fit_image(deep.view(), target, Resize::letterbox, found.data(), filter);
            // Bicubic rounds bytes twice, by half a level each time.
            EXPECT_TRUE(all_close(found, expected, filter == ResizeFilter::bicubic ? 8e-3 : 1e-5));
        }
        const Transform sources = Transform::mirror()
                                      .then(Transform::onto({0.6F, 0.3F, 0.9F, 0.8F}))
                                      .pixel_sources(bytes.shape, target);
        warp_image(bytes.view(), sources, {}, target, PixelArea::all_of(target), expected.data());
        warp_image(deep.view(), sources, {}, target, PixelArea::all_of(target), found.data());
        EXPECT_TRUE(all_close(found, expected, 1e-5));
    }
}

TEST(DeepImages, StrayPixelsDoNotMoveTheRange) {
    DeepImage cold = thermal_image(7500, 0, 1);
    DeepImage warm = thermal_image(7500, 200, 2);
    const LevelRange clean = range_of({cold, warm})[0];
    EXPECT_NEAR(clean.low, 7498, 1);
    EXPECT_NEAR(clean.high, 7702, 1);
    for (const float stray : {0.0F, 310.0F, 40'000.0F, 65'535.0F, NAN}) {
        cold.levels[0] = warm.levels[255] = stray;
        std::fill_n(&warm.levels[32], 16, stray);  // a whole row
        const LevelRange range = range_of({cold, warm})[0];
        EXPECT_NEAR(range.low, clean.low, 4) << stray;
        EXPECT_NEAR(range.high, clean.high, 4) << stray;
    }
    std::fill_n(cold.levels.begin(), 64, -9999);  // a margin without data
    EXPECT_NEAR(range_of({cold, warm})[0].low, clean.low, 4);
}

TEST(DeepImages, ColoursShareARangeAndBandsDoNot) {
    EXPECT_EQ(range_of({{{3, 1, 2}, {1, 2, 3, 4, 5, 6}}}), (LevelRanges{{1, 6}}));
    EXPECT_EQ(range_of({{{2, 1, 2}, {1, 65'535, 3, 65'535}}}), (LevelRanges{{1, 3}, {0, 65'535}}));
}

TEST(DeepImages, APictureIsVisible) {
    const std::string bytes = deep_png_bytes({{1, 1, 3}, {7500, 7540, 7700}});
    EXPECT_EQ(load_picture({"a", bytes}).view.interleaved_copy(),
              (std::vector<std::uint8_t>{0, 0, 0, 51, 51, 51, 255, 255, 255}));
}

TEST(DeepImages, ASignalOfOneLevelSurvivesAWideSet) {
    const Scratch scratch;
    for (Index i = 0; i < 4; ++i) {
        DeepImage image{{1, 16, 16}, Floats(256, (i < 2 ? 5000 : 25'000) + i % 2)};
        for (const char* split : {"train", "valid"}) {
            scratch.write(fmt::format("{}/{}/{}.png", split, i / 2, i), deep_png_bytes(image));
        }
    }
    for (const std::string keys :
         {"", "cache_mb=0", "antialias=1", "antialias=bicubic", "flip=1 min_crop=8"}) {
        const DataSpec spec = deep_spec("channels=1 " + keys);
        const DataSet data = load_data_set(scratch.folder(), spec);
        ASSERT_EQ(data.levels, (LevelRanges{{5000, 25'001}}));
        const std::vector<Index> chosen{2, 3};
        Floats inputs(128);
        Floats targets(4);
        BatchReader(*data.train, spec)
            .read_augmented(chosen, {1, 1}, {inputs.data(), targets.data()});
        EXPECT_NEAR((inputs[64 + 27] - inputs[27]) * 20'001, 1, 0.02) << keys;
        BatchReader(*data.valid, spec).read(chosen, {inputs.data(), targets.data()});
        EXPECT_NEAR((inputs[64 + 27] - inputs[27]) * 20'001, 1, 0.02) << keys;
    }
    EXPECT_TRUE(
        load_data_set(scratch.folder(), deep_spec("channels=1 levels=0,65535")).levels.empty());
    EXPECT_TRUE(mentions(
        error_of([&] { load_data_set(scratch.folder(), deep_spec("channels=1 levels=0,1000")); }),
        {"levels=0,1000", "--set levels=5000,25001"}));
}

TEST(DeepImages, TheKeyIsChecked) {
    EXPECT_EQ(deep_spec("channels=2 levels=1,2,-3,4.5").input.levels,
              (LevelRanges{{1, 2}, {-3, 4.5}}));
    for (const std::string levels : {"7500", "1,2,3", "1,2,3,4", "7700,7500", "5,5"}) {
        EXPECT_TRUE(mentions(error_of([&] { deep_spec("channels=3 levels=" + levels); }),
                             {"levels", "low"}));
    }
}

StackPage flat_page(const Shape& shape, float level) {
    return {{shape, Floats(shape.size(), level)}, 8};
}

TEST(Bands, SamplesAndPagesAreChannels) {
    const TestImage image = noise_image({13, 21, 35});
    for (const bool planes : {false, true}) {
        const TiffOptions options{.tiles = true,
                                  .planes = planes,
                                  .tags = {{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK}}};
        EXPECT_EQ(decoded_bytes(tiff_bytes(image, options), 13), image);
    }
    const std::string pages =
        stack_bytes({flat_page({1, 1, 2}, 1), flat_page({3, 1, 2}, 2), flat_page({1, 1, 2}, 3)});
    EXPECT_EQ(decoded_bytes(pages, 5), (TestImage{{5, 1, 2}, {1, 2, 2, 2, 3, 1, 2, 2, 2, 3}}));
    EXPECT_EQ(load_picture({"a", pages}).view.interleaved_copy(),
              (std::vector<std::uint8_t>{1, 2, 2, 1, 2, 2}));
    for (const Index channels : {1, 3, 4, 6}) {
        EXPECT_TRUE(
            mentions(error_of([&] { decoded_bytes(pages, channels); }), {"5 bands", "channels=5"}));
    }
    EXPECT_TRUE(mentions(error_of([] {
                             decoded_bytes(png_bytes(noise_image({3, 1, 1})), 5);
                         }),
                         {"channels=5"}));
}

TEST(Bands, AnArrayMayHaveAPageForEachRow) {
    const TestImage image = noise_image({5, 7, 6});
    std::vector<StackPage> rows;
    for (auto row = image.pixels.begin(); row != image.pixels.end(); row += 30) {
        rows.push_back({.image = {{1, 6, 5}, {row, row + 30}},
                        .bits = 8,
                        .description = R"({"shape": [7, 6, 5]})"});
    }
    const std::string bytes = stack_bytes(rows);
    EXPECT_EQ(decoded_bytes(bytes, 5), image);
    EXPECT_EQ(decoded_bytes(bytes, 7).shape, (Shape{7, 6, 5}));
    EXPECT_TRUE(mentions(decoding_error(bytes), {"5 bands"}));
    EXPECT_EQ(load_picture({"a", bytes}).view.shape, (Shape{3, 7, 6}));
}

TEST(Bands, ThumbnailsMasksAndAlphaAreNotBands) {
    StackPage mask = flat_page({1, 4, 4}, 9);
    mask.flags = FILETYPE_MASK;
    StackPage with_alpha = flat_page({2, 4, 4}, 2);
    with_alpha.has_alpha = true;
    const std::string bytes = stack_bytes({flat_page({3, 1, 1}, 9), flat_page({1, 4, 4}, 1), mask,
                                           with_alpha, flat_page({1, 2, 2}, 9)});
    EXPECT_EQ(decoded_bytes(bytes, 2).pixels[0], 1);
    EXPECT_EQ(decoded_bytes(bytes, 2).pixels[1], 2);
    EXPECT_EQ(
        decoded_bytes(stack_bytes({flat_page({1, 4, 4}, 7), flat_page({1, 2, 2}, 9)}), 3).pixels[0],
        7);
    EXPECT_TRUE(
        mentions(decoding_error(stack_bytes({flat_page({1, 4, 5}, 1), flat_page({1, 5, 4}, 1)})),
                 {"pages of different sizes"}));
}

TEST(Bands, AnUnmarkedSampleIsABandUnlessItIsOpaque) {
    EXPECT_EQ(decoded_bytes(stack_bytes({{{{2, 1, 1}, {7, 255}}, 8}}), 1).pixels[0], 7);
    EXPECT_TRUE(mentions(decoding_error(stack_bytes({{{{2, 1, 1}, {7, 254}}, 8}})),
                         {"2 bands", "channels=3"}));
}

TEST(Bands, EvenOneImageWithTooManyStopsTraining) {
    const Scratch scratch;
    for (Index i = 0; i < 120; ++i) {
        const Shape shape{1, 1, 2};
        scratch.write(fmt::format("train/{}/{}.png", i % 2, i),
                      png_bytes({shape, {static_cast<std::uint8_t>(i), 0}}));
    }
    scratch.write("train/0/stack.tif", stack_bytes({flat_page({5, 2, 2}, 1)}));
    EXPECT_TRUE(
        mentions(error_of([&] { load_data_set(scratch.folder(), deep_spec("channels=1")); }),
                 {"stack.tif has 5 bands", "channels=1"}));
}

}  // namespace
}  // namespace dusknet
