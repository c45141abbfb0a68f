// Which images a set without a validation split keeps out of training, and what copies do to that.

#include <fmt/format.h>

#include <set>

#include "base/files.h"
#include "base/random.h"
#include "data/formats/hold_out.h"
#include "support/box_sets.h"
#include "support/image_files.h"

namespace dusknet {
namespace {

struct HeldOut : BoxSetTest {
    static constexpr Index photos = 40;

    /// Smooth, and unlike that of any other number.
    static TestImage picture(Index number) {
        TestImage image{{3, 32, 32}, {}};
        for (Index i = 0; i < image.shape.size(); ++i) {
            const Index block = i / 3 % 32 / 8 + 4 * (i / 96 / 8);
            image.pixels.push_back(
                static_cast<std::uint8_t>(Random{}.stream(number).below(256, block)));
        }
        return image;
    }

    void write_labelled(const std::string& name, const std::string& bytes) const {
        scratch.write(name, bytes);
        scratch.write(name.substr(0, name.rfind('.')) + ".txt", "0 .5 .5 .5 .5");
    }

    void be_a_classifier() {
        spec.targets = {.kind = TargetKind::class_id, .classes = 2, .task = "classify"};
    }

    static std::multiset<std::string> files_of(const Samples& samples) {
        std::multiset<std::string> files;
        for (Index i = 0; i < samples.size(); ++i) {
            files.insert(samples.file_of(i));
        }
        return files;
    }

    /// Each photo has `copies` files, whose names have its number between brackets. They must all
    /// be held out or none, alike in training and validation.
    void expect_on_one_side(const std::string& folder, Index copies) {
        const std::multiset<std::string> held = files_of(*train_on(folder).valid);
        EXPECT_EQ(files_of(*validate_on(folder).valid), held);
        std::map<std::string, Index> counts;
        for (const std::string& file : held) {
            ++counts[file.substr(file.rfind('['), file.rfind(']') - file.rfind('['))];
        }
        EXPECT_LT(counts.size(), photos / 4);
        for (const auto& [number, count] : counts) {
            EXPECT_EQ(count, copies) << folder << number;
        }
    }
};

TEST_F(HeldOut, CopiesStayOnOneSide) {
    for (Index i = 0; i < photos; ++i) {
        const std::string png = png_bytes(picture(i));
        const auto write = [&](std::string_view pattern, const std::string& bytes) {
            write_labelled(fmt::format(fmt::runtime(pattern), i % 2, i), bytes);
        };
        for (const char* name :
             {"bytes/{}/[{}].png", "bytes/{}/IMG[{}].png", "bytes/{}/old/x[{}].png",
              "saved/{}/[{}].png", "roboflow/{}/[{}]_png.rf.0a.png"}) {
            write(name, png);
        }
        write("saved/{}/[{}] - Copy.jpg", jpeg_bytes(picture(i)));
        write("saved/{}/[{}] (1).tif", tiff_bytes(picture(i)));
        write("roboflow/{}/[{}]_png.rf.1b.png", png_bytes(picture(photos + i)));
        write("roboflow/{}/[{}]_png.rf.2c.png", png_bytes(picture(2 * photos + i)));
    }
    for (const bool has_boxes : {true, false}) {
        if (!has_boxes) {
            be_a_classifier();
        }
        for (const char* folder : {"bytes", "saved", "roboflow"}) {
            expect_on_one_side(folder, 3);
        }
    }
}

TEST_F(HeldOut, WithoutCopiesOnlyTheNameDecides) {
    std::multiset<std::string> by_stem;
    std::multiset<std::string> by_path;
    for (Index i = 0; i < 2 * photos; ++i) {
        // Their names and sizes are those of copies, and so is their first half.
        const std::string name =
            fmt::format("{}/{}{}.ppm", i / 2 % 2, i / 2, i % 2 == 0 ? "" : " (1)");
        const std::vector<std::uint8_t> half = picture(i).pixels;
        write_labelled(
            name, "P6 32 96 255\n" + std::string(2 * half.size(), 'x') + bytes_of_values(half));
        if (is_held_out(stem_of(name))) {
            by_stem.insert(scratch.path(name));
        }
        if (is_held_out(name)) {
            by_path.insert(scratch.path(name));
        }
    }
    EXPECT_EQ(files_of(*train_on("").valid), by_stem);
    be_a_classifier();
    EXPECT_EQ(files_of(*train_on("").valid), by_path);
    EXPECT_EQ(warnings, "");
}

TEST_F(HeldOut, CopiesAcrossGivenSplitsOrClassesAreCounted) {
    for (const auto& [name, number] : {std::pair{"train/cat/a.png", 0},
                                       {"train/cat/b.png", 1},
                                       {"train/dog/c.png", 1},
                                       {"train/dog/d.png", 2},
                                       {"valid/cat/e.png", 0},
                                       {"valid/dog/f.png", 2},
                                       {"valid/dog/g.png", 3}}) {
        write_labelled(name, png_bytes(picture(number)));
    }
    const std::vector<std::string> across_splits{"copies of 2 images to validate with",
                                                 "e.png is the same as", "a.png"};
    EXPECT_EQ(train_on("").valid->size(), 3);
    EXPECT_TRUE(mentions(std::exchange(warnings, ""), across_splits));
    be_a_classifier();
    train_on("");
    EXPECT_TRUE(mentions(warnings, across_splits));
    EXPECT_TRUE(mentions(warnings, {"copies of 1 image in other classes", "c.png"}));
}

TEST_F(HeldOut, ValidTakesTheTenthOfAFolderOrListUnlessItIsAValidationSplit) {
    std::string list;
    for (Index i = 0; i < photos; ++i) {
        for (const char* folder : {"flat", "test/images"}) {
            write_labelled(fmt::format("{}/{}.png", folder, i), png_bytes(picture(i)));
        }
        list += fmt::format("flat/{}.png\n", i);
    }
    scratch.write("all.txt", list);
    scratch.write("valid.txt", list);
    const std::multiset<std::string> held = files_of(*train_on("flat").valid);
    for (const char* data : {"flat", "all.txt"}) {
        EXPECT_EQ(files_of(*validate_on(data).valid), held);
    }
    for (const char* data : {"valid.txt", "test", "test/images"}) {
        EXPECT_EQ(validate_on(data).valid->size(), photos);
    }
    spec.data_path = scratch.path("test");  // as in the cfg of a run on it
    EXPECT_EQ(validate_on("test").valid->size(), held.size());
    options.validates_all = true;
    EXPECT_EQ(validate_on("flat").valid->size(), photos);
}

}  // namespace
}  // namespace dusknet
