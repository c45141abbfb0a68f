// The forms in which masks come, and how they follow augmentation.

#include <fmt/format.h>

#include <numeric>

#include "data/batch_reader.h"
#include "image/resize.h"
#include "support/image_files.h"
#include "tasks/segment/training/formats/mask_file.h"
#include "tasks/segment/training/mask_labels.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr Shape masked_photo{3, 32, 48};

/// Class 0, with a block of class 1 on the left, and one of class `right` further on.
Bytes two_blocks(std::uint8_t right = 2) {
    Bytes classes(masked_photo.pixels());
    for (Index y = 8; y < 24; ++y) {
        std::fill_n(&classes[y * masked_photo.width + 8], 8, 1);
        std::fill_n(&classes[y * masked_photo.width + 24], 16, right);
    }
    return classes;
}

TestImage in_colours(const Bytes& classes, const std::vector<Colour>& colours) {
    TestImage image{masked_photo, {}};
    for (const std::uint8_t number : classes) {
        std::ranges::copy(colours[number], std::back_inserter(image.pixels));
    }
    return image;
}

std::string grey_png(const Bytes& levels) {
    return png_bytes({{1, masked_photo.height, masked_photo.width}, levels});
}

std::string palette_png(const Bytes& places, const std::string& palette) {
    constexpr size_t after_header = 33;
    constexpr size_t colour_type = 25;
    std::string png = grey_png(places);
    png[colour_type] = 3;
    return png.insert(after_header, png_chunk("PLTE", palette));
}

const std::vector<Colour> class_colours{{0, 0, 0}, {0, 200, 0}, {200, 0, 40}};
const std::vector<Colour> black_and_white{{0, 0, 0}, {255, 255, 255}};

struct MaskSets : testing::Test {
    Scratch scratch;
    std::string warnings;
    Index sets = 0;
    std::string root;

    /// Starts a set of two photos, whose masks have these bytes. "{}" stands for the split.
    void write(const std::string& mask, const char* masks = "masks/{}/a.png",
               const char* photos = "images/{}/a.png") {
        root = fmt::format("set{}/", ++sets);
        for (Index seed = 0; const char* split : {"train", "val"}) {
            TestImage photo = in_colours(two_blocks(), class_colours);
            photo.pixels[0] = ++seed;
            scratch.write(root + fmt::format(fmt::runtime(photos), split), png_bytes(photo));
            scratch.write(root + fmt::format(fmt::runtime(masks), split), mask);
        }
    }

    static DataSpec spec_with(const std::string& keys, const std::string& head = "") {
        return architecture_of("[net] width=48 height=32 channels=3 fit=1 " + keys +
                               " [conv] filters=3 [segment] " + head)
            .data;
    }

    DataSet load(const std::string& keys = "", ClassNames names = {}) {
        return load_data_set(scratch.path(root), spec_with(keys),
                             {std::move(names), [&](const std::string& text) {
                                  warnings += text;
                              }});
    }

    Bytes classes(const std::string& keys = "") {
        const DataSet data = load(keys);
        EXPECT_EQ(mask_of(*data.valid, 0).bytes(), mask_of(*data.train, 0).bytes());
        return mask_of(*data.train, 0).bytes();
    }

    std::string error() {
        return error_of([&] { load(); });
    }
};

TEST_F(MaskSets, EveryLayoutPairsTheSameMasks) {
    for (const auto& [masks, photos] :
         {std::pair{"masks/{}/a.png", "images/{}/a.png"},
          {"{}/Masks/a.png", "{}/images/a.png"},
          {"{}annot/a.png", "{}/a.png"},
          {"{}_labels/a_L.png", "{}/a.png"},
          {"{}/a_mask.png", "{}/a.png"},
          {"{}/a_mask.png", "{}/a_sat.png"},
          {"masks/{}/mask_a.png", "images/{}/img_a.png"},
          {"mask_set/ann_dir/{}/a.png", "mask_set/images/{}/a.png"}}) {
        write(grey_png(two_blocks()), masks, photos);
        EXPECT_EQ(classes(), two_blocks()) << masks;
    }
    EXPECT_EQ(warnings, "");
}

TEST_F(MaskSets, VocsListsDivideItAndItsObjectsAreLeftOut) {
    write(grey_png(two_blocks()), "SegmentationClass/{}1.png", "JPEGImages/{}1.png");
    scratch.write(root + "SegmentationObject/val1.png", grey_png(two_blocks(9)));
    scratch.write(root + "ImageSets/Segmentation/train.txt", "val1\r\n");
    scratch.write(root + "ImageSets/Segmentation/val.txt", "train1\n");
    EXPECT_TRUE(load().train->file_of(0).ends_with("JPEGImages/val1.png"));
    EXPECT_EQ(warnings, "");
}

TEST_F(MaskSets, EveryCodingGivesTheSameClasses) {
    const Bytes spread =
        transformed(two_blocks(), [](auto one) { return std::uint8_t(127 * one); });
    const Bytes swapped = transformed(two_blocks(), [](auto one) { return std::uint8_t(2 - one); });
    for (const std::string& mask :
         {png_bytes(in_colours(two_blocks(), class_colours)), grey_png(spread),
          palette_png(two_blocks(), {"\0\0\0\x80\0\0\0\x80\0", 9}),
          palette_png(two_blocks(), std::string(9, 0)),
          palette_png(swapped, {"\2\2\2\1\1\1\0\0\0", 9}),
          jpeg_bytes(in_colours(two_blocks(), {{0, 0, 0}, {120, 120, 120}, {255, 255, 255}}))}) {
        write(mask);
        EXPECT_EQ(classes(), two_blocks()) << sets;
        EXPECT_EQ(load().classes, 3);
    }
}

TEST_F(MaskSets, LevelsThatStandForTwoClassesGiveTwo) {
    const auto in_levels = [](Bytes levels) {
        return transformed(two_blocks(), [&](auto one) { return levels[one]; });
    };
    write(grey_png(in_levels({0, 255, 128})));
    EXPECT_EQ(classes("ignore=128"), two_blocks(255));

    write(grey_png(two_blocks(1)));
    scratch.write(root + "masks/val/a.png", grey_png(in_levels({0, 255, 255})));
    EXPECT_EQ(classes(), two_blocks(1));

    Bytes soft = in_levels({0, 255, 255});
    for (Index i = 0; i < 6 * masked_photo.width; ++i) {
        soft[i] = i % masked_photo.width < 40 ? 20 * (i % masked_photo.width / 8 + 1) : 0;
    }
    write(grey_png(soft));
    EXPECT_EQ(classes(), two_blocks(1));
}

TEST_F(MaskSets, NamesThatCannotBeMatchedAreRefused) {
    write(png_bytes(in_colours(two_blocks(), class_colours)));
    EXPECT_TRUE(mentions(error_of([&] {
                             load("", {"own", {"sky", "tree", "car"}});
                         }),
                         {"class_dict.csv"}));
    write(grey_png(two_blocks()));
    scratch.write(root + "classes.txt", "road\ntree\n");
    EXPECT_TRUE(mentions(error(), {"the background needs one too"}));
}

TEST_F(MaskSets, PalettesThatDisagreeGoByTheirColours) {
    write(palette_png(two_blocks(), {"\0\0\0\0\x80\0\x80\0\0", 9}));
    const Bytes swapped = transformed(two_blocks(), [](auto one) { return std::uint8_t(2 - one); });
    scratch.write(root + "masks/val/a.png", palette_png(swapped, {"\x80\0\0\0\x80\0\0\0\0", 9}));
    EXPECT_EQ(classes(), two_blocks());
}

TEST_F(MaskSets, WhiteIsForegroundOnlyWithoutOtherClasses) {
    write(png_bytes(in_colours(two_blocks(1), black_and_white)));
    EXPECT_EQ(classes(), two_blocks(1));
    EXPECT_EQ(load().names.names, (std::vector<std::string>{"background", "foreground"}));
    write(grey_png(two_blocks(255)));
    EXPECT_EQ(classes(), two_blocks(255));
    EXPECT_EQ(load().classes, 2);
    write(grey_png(two_blocks()));
    EXPECT_EQ(classes("ignore=2"), two_blocks(255));
    EXPECT_EQ(load("ignore=2").classes, 2);
}

TEST_F(MaskSets, AThinLineInAJpegIsOneClass) {
    Bytes crack(masked_photo.pixels());
    for (Index y = 0; y < masked_photo.height; ++y) {
        crack[y * masked_photo.width + y / 2 + 11] = 1;
    }
    write(jpeg_bytes(in_colours(crack, black_and_white)), "masks/{}/a.jpg");
    EXPECT_EQ(classes(), crack);
    write(jpeg_bytes(in_colours(two_blocks(), {{0, 0, 0}, {1, 1, 1}, {2, 2, 2}})),
          "masks/{}/a.jpg");
    EXPECT_TRUE(mentions(error(), {"a.jpg", "save them as PNGs"}));
}

TEST_F(MaskSets, ALegendNamesAndOrdersTheColours) {
    const Bytes reversed =
        transformed(two_blocks(), [](auto one) { return std::uint8_t(2 - one); });
    for (const auto& [name, text] :
         {std::pair{"class_dict.csv",
                    "name,r,g,b\r\nred car, 200, 0, 40\r\ntree,0,200,0\r\nsky,0,0,0\r\n"},
          {"labelmap.txt",
           "# label:color_rgb:parts:actions\nred car:200,0,40::\ntree:0,200,0::\nsky:0,0,0::"},
          {"labelmap.txt",
           "id;name;r;g;b\n1;\"red car\";200;0;40;x\n2;tree;0;200;0\n3;sky;0.0;0;0\n;;;;\n"},
          {"labelmap.txt", "red car,#c80028\ntree (0, 200, 0)\nsky 0 0 0\n"},
          {"label_colors.txt", "200 0 40\tred car\n0 200 0\ttree\n0 0 0\t\tsky\n"}}) {
        write(png_bytes(in_colours(two_blocks(), class_colours)));
        scratch.write(root + name, text);
        EXPECT_EQ(classes(), reversed) << name;
        EXPECT_EQ(load().names.names, (std::vector<std::string>{"red car", "tree", "sky"}));
    }
    EXPECT_EQ(mask_of(*load("", {"own", {"sky", "tree", "red car"}}).train, 0).bytes(),
              two_blocks());
    scratch.write(root + "label_colors.txt", "0 200 0 tree\n0 0 0 sky\n");
    EXPECT_TRUE(mentions(error(), {"a.png has the colour #c80028"}));
}

TEST_F(MaskSets, ALegendKeepsNumbersInNamesAndDropsItsHeader) {
    for (const char* text : {"Pixel Value, Class\n0, background\n1, type 1\n2, 2 wheels\n",
                             "name\nbackground\ntype 1\n2 wheels\n"}) {
        EXPECT_EQ(read_mask_legend(scratch.write("a.csv", text)).names,
                  (std::vector<std::string>{"background", "type 1", "2 wheels"}));
    }
    EXPECT_TRUE(mentions(
        error_of([&] { read_mask_legend(scratch.write("a.csv", "a,1,2,3\nb,4,5,6\nc,7,8\n")); }),
        {"c,7,8"}));
}

TEST_F(MaskSets, UnlistedColoursKeepTheirClassesInASetThatLacksOne) {
    write(png_bytes(in_colours(two_blocks(), class_colours)));
    const ClassNames trained = load().names;
    const Bytes without_first =
        transformed(two_blocks(), [](auto one) { return std::uint8_t(one & 2); });
    write(png_bytes(in_colours(without_first, class_colours)));
    EXPECT_EQ(mask_of(*load("", trained).valid, 0).bytes(), without_first);
}

TEST_F(MaskSets, NumberedObjectsAreOneClassUnlessTheyAreNamed) {
    write(grey_png(two_blocks()));
    for (Index objects = 1; objects < 6; ++objects) {
        Bytes numbers(masked_photo.pixels());
        std::iota(numbers.begin(), numbers.begin() + objects + 1, 0);
        scratch.write(fmt::format("{}masks/train/b{}.png", root, objects), grey_png(numbers));
        scratch.write(fmt::format("{}images/train/b{}.png", root, objects), grey_png(numbers));
    }
    EXPECT_EQ(classes(), two_blocks(1));
    EXPECT_TRUE(mentions(warnings, {"seem to number objects"}));
    scratch.write(root + "classes.txt", "a\nb\nc\nd\ne\nf\n");
    EXPECT_EQ(classes(), two_blocks());
}

TEST_F(MaskSets, FaultsNameTheirFile) {
    write(png_bytes({{1, 2, 3}, {0, 1, 0, 1, 0, 1}}));
    EXPECT_TRUE(mentions(error(), {"masks/train/a.png is 3x2 pixels", "48x32"}));
    write(grey_png(two_blocks(7)));
    scratch.write(root + "classes.txt", "a\nb\nc\n");
    EXPECT_TRUE(mentions(error(), {"a.png has the class 7", "classes.txt", "ignore=7"}));
    write(grey_png(two_blocks()), "masks/{}/other.png");
    EXPECT_TRUE(mentions(error(), {"no mask in", "has the name of a photo"}));
    write("0 0.5 0.5 0.2 0.2\n", "labels/{}/a.txt");
    EXPECT_TRUE(mentions(error(), {"give no object an outline"}));
}

TEST_F(MaskSets, PolygonsOfEveryToolGiveTheSameMask) {
    write(
        "0 0.166667 0.25 0.333333 0.25 0.333333 0.75 0.166667 0.75\n"
        "1 0.5 0.25 0.833333 0.25 0.833333 0.75 0.5 0.75\n",
        "labels/{}/a.txt");
    EXPECT_EQ(classes(), two_blocks());
    write(R"({"imagePath": "a.png", "shapes": [
        {"label": "b", "shape_type": "rectangle", "points": [[40, 24], [24, 8]]},
        {"label": "a", "points": [[8, 8], [16, 8], [16, 24], [8, 24]]}]})",
          "{}/a.json", "{}/a.png");
    EXPECT_EQ(classes(), two_blocks());
    EXPECT_EQ(load().names.names, (std::vector<std::string>{"background", "a", "b"}));
    // The second and third are the same run lengths, as a list and as COCO packs them.
    for (
        const char* outline :
        {"[[8, 8, 12, 8, 12, 24, 8, 24], [12, 8, 16, 8, 16, 24, 12, 24]]",
         R"({"size": [32, 48], "counts": [264,16,16,16,16,16,16,16,16,16,16,16,16,16,16,16,1032]})",
         R"({"size": [32, 48], "counts": "X8`0`00000000000000ho0"})"}) {
        write(R"({"images": [{"id": 1, "file_name": "a.png", "width": 48, "height": 32}],
            "categories": [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}], "annotations": [
            {"image_id": 1, "category_id": 2, "bbox": [24, 8, 16, 16],
             "segmentation": [[24, 8, 40, 8, 40, 24, 24, 24]]},
            {"image_id": 1, "category_id": 1, "bbox": [8, 8, 8, 16], "segmentation": )" +
                  std::string(outline) + "}]}",
              "{}/_annotations.coco.json", "{}/a.png");
        EXPECT_EQ(classes(), two_blocks()) << outline;
    }
}

TEST_F(MaskSets, MasksStayOnTheirPixelsThroughEveryAugmentation) {
    write(grey_png(two_blocks()));
    const DataSet data = load();
    for (const char* framing : {"resize=stretch", "resize=letterbox"}) {
        const DataSpec spec = spec_with(fmt::format("flip=1 angle=180 mosaic=1 {}", framing),
                                        "jitter=0.3 resize=1.5");
        const BatchReader reader(*data.train, spec);
        Floats input(masked_photo.size());
        Floats target(masked_photo.pixels());
        std::array<Index, 3> sure{};  // pixels that have just one class's colour
        for (Index step = 1; step <= 60; ++step) {
            reader.read_augmented(std::array{Index{0}}, {1, step}, {input.data(), target.data()});
            for (Index i = 0; i < masked_photo.pixels(); ++i) {
                ASSERT_TRUE(contains(Floats{0, 1, 2, 255}, target[i]));
                const Colour seen{to_byte(input[3 * i]), to_byte(input[3 * i + 1]),
                                  to_byte(input[3 * i + 2])};
                const Index number = std::ranges::find(class_colours, seen) - class_colours.begin();
                if (number < 3 && target[i] != 255) {
                    ASSERT_EQ(target[i], number) << framing << " at step " << step;
                    ++sure[number];
                }
            }
        }
        EXPECT_GT(std::ranges::min(sure), 3000);
    }
}

}  // namespace
}  // namespace dusknet
