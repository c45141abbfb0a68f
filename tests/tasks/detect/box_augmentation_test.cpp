// Augmentation that moves a detector's boxes with its pixels.

#include <set>

#include "compute/cpu/simd/colours.h"
#include "data/batch_reader.h"
#include "data/distortion.h"
#include "data/input_sizes.h"
#include "spec/box_targets.h"
#include "support/testing.h"
#include "tasks/detect/training/box_labels.h"

namespace dusknet {
namespace {

/// Black images of 96x64. Each has one object: a rectangle that is bright in its class's channel.
struct Rectangles final : Samples {
    static constexpr Shape shape{3, 64, 96};
    std::vector<std::vector<std::uint8_t>> images;

    Rectangles() {
        std::vector<std::vector<LabelledBox>> boxes;
        for (Index i = 0; i < 3; ++i) {
            const Range rows{8 + 8 * i, 32 + 8 * i};
            const Range columns{12 + 18 * i, 48 + 18 * i};
            std::vector<std::uint8_t>& pixels = images.emplace_back(shape.size());
            for (Index y = rows.begin; y < rows.end; ++y) {
                for (Index x = columns.begin; x < columns.end; ++x) {
                    pixels[offset_of(shape, {0, y, x}) + i] = 255;
                }
            }
            const Box box{static_cast<float>(columns.begin + 18) / 96,
                          static_cast<float>(rows.begin + 12) / 64, 36.0F / 96, 24.0F / 64};
            boxes.push_back({{i, box}, {i, {0.5F, 0.5F, 1, 1}, true}});
        }
        targets = std::make_shared<BoxLabels>(boxes);
    }

    Index size() const override {
        return std::ssize(images);
    }

    void read(Index /*sample*/, float* /*input*/) const override {}

    std::optional<SharedImage> pixels(Index sample) const override {
        return SharedImage{ImageView::interleaved(shape, images[sample].data())};
    }

    Shape image_shape(Index /*sample*/) const override {
        return shape;
    }
};

struct Scene {
    static constexpr Shape shape{3, 64, 64};
    Floats input = Floats(shape.size(), NAN);
    std::vector<LabelledBox> boxes;

    /// Of the first image. The keys of [net] come before a bar, and those of the head after it.
    Scene(const std::string& keys, Index step, bool is_augmented = true) {
        const size_t bar = keys.find('|');
        const DataSpec spec =
            architecture_of("[net] width=64 height=64 channels=3 " + keys.substr(0, bar) +
                            " [convolutional] filters=8 [yolo] classes=3 anchors=9,9 " +
                            keys.substr(bar + 1))
                .data;
        const Rectangles samples;
        const BatchReader reader(samples, spec);
        Floats targets(reader.targets().floats());
        const std::array<Index, 1> first{0};
        if (is_augmented) {
            reader.read_augmented(first, {1, step}, {input.data(), targets.data()});
        } else {
            reader.read(first, {input.data(), targets.data()});
        }
        boxes = BoxTargets{targets.data()}.list();
    }

    /// Whether a box of the class covers the pixel, once it has grown by `margin` pixels.
    bool is_boxed(Index number, const Pixel& pixel, float margin) const {
        return std::any_of(boxes.begin(), boxes.end(), [&](const LabelledBox& object) {
            const auto within = [&](Index place, float centre, float size) {
                return std::abs(static_cast<float>(place) + 0.5F - 64 * centre) <
                       32 * size + margin;
            };
            return object.number == number && within(pixel.x, object.box.x, object.box.width) &&
                   within(pixel.y, object.box.y, object.box.height);
        });
    }

    /// Whether the pixel has the class's colour. Grey is none.
    bool shows(Index number, Index y, Index x) const {
        if (y < 0 || y >= shape.height || x < 0 || x >= shape.width) {
            return false;
        }
        const float* rgb = &input[offset_of(shape, {0, y, x})];
        return rgb[number] > 0.45F && 2 * rgb[number] > rgb[0] + rgb[1] + rgb[2];
    }

    /// The pixels that show a class outside its boxes, or are dark inside them. A line of single
    /// pixels needs no box, since boxes that thin are dropped.
    Index misplaced_pixels() const {
        Index count = 0;
        for (Index i = 0; i < shape.size(); ++i) {
            const Index number = i % 3;
            const Pixel at = pixel_at(shape, i / 3);
            const bool is_object =
                shows(number, at.y, at.x) &&
                (shows(number, at.y - 1, at.x) || shows(number, at.y + 1, at.x)) &&
                (shows(number, at.y, at.x - 1) || shows(number, at.y, at.x + 1));
            count += is_object && !is_boxed(number, at, 1.5F) ? 1 : 0;
            count += !(input[i] > 0.45F) && is_boxed(number, at, -1.5F) ? 1 : 0;
        }
        return count;
    }
};

TEST(BoxAugmentation, BoxesStayOnTheirObjects) {
    for (const char* keys :
         {"| jitter=0.3", "| resize=1.5", "flip=1 |", "letter_box=1 | jitter=0.2",
          "resize=crop flip=1 |", "mosaic=1 flip=1 | jitter=0.2 resize=1.3", "mixup=1 | jitter=0.1",
          "mosaic=1 letter_box=1 |"}) {
        std::set<float> centres;
        for (Index step = 1; step <= 30; ++step) {
            const Scene scene(keys, step);
            EXPECT_EQ(scene.misplaced_pixels(), 0) << keys;
            for (const LabelledBox& object : scene.boxes) {
                centres.insert(object.box.x);
                EXPECT_GE(std::min(object.box.left(), object.box.top()), -1e-6);
                EXPECT_LE(std::max(object.box.right(), object.box.bottom()), 1 + 1e-6);
            }
        }
        EXPECT_GE(centres.size(), 2) << keys;
    }
}

TEST(BoxAugmentation, NothingMovesUnlessTheCfgAsks) {
    for (Index step = 1; step <= 8; ++step) {
        const Scene scene("|", step);
        ASSERT_EQ(scene.boxes.size(), 1);  // the difficult one is left out
        EXPECT_FLOAT_EQ(scene.boxes[0].box.x, 30.0F / 96);
        EXPECT_FLOAT_EQ(scene.boxes[0].box.height, 24.0F / 64);
    }
}

TEST(BoxAugmentation, MosaicAndMixupTakeHalfOfTheSamples) {
    for (const char* keys : {"mosaic=1 |", "mixup=1 |"}) {
        Index plain = 0;
        for (Index step = 1; step <= 100; ++step) {
            const std::vector<LabelledBox> boxes = Scene(keys, step).boxes;
            plain += boxes.size() == 1 && boxes[0].box.x == 30.0F / 96 ? 1 : 0;
        }
        EXPECT_NEAR(plain, 50, 15) << keys;  // three standard deviations
    }
}

TEST(BoxAugmentation, ValidationBoxesFollowTheLetterbox) {
    const Box box = Scene("letter_box=1 | jitter=0.3", 1, false).boxes.at(0).box;
    EXPECT_FLOAT_EQ(box.width, 36.0F / 96);
    EXPECT_FLOAT_EQ(box.height, 24.0F / 64 * 42 / 64);  // the image is 42 pixels high there
    EXPECT_FLOAT_EQ(box.y, (11 + 20.0F / 64 * 42) / 64);
}

TEST(InputSizes, FollowDarknetsRule) {
    const InputSizes sizes{
        {3, 416, 416}, {.geometry = SceneAugmentation{.size_factor = 1.4F}}, 5000, 1};
    std::set<Index> widths;
    for (Index step = 1; step <= sizes.steps; ++step) {
        widths.insert(sizes.at(step).width);
        EXPECT_EQ(sizes.at(step), sizes.at((step - 1) / 10 * 10 + 1));
    }
    EXPECT_EQ(widths, (std::set<Index>{320, 352, 384, 416, 448, 480, 512, 544, 576, 608}));
    EXPECT_EQ(sizes.random().size(), widths.size());
    EXPECT_EQ(sizes.at(1).width, 608);
    EXPECT_EQ(sizes.at(4950).width, 608);
    EXPECT_EQ((InputSizes{{3, 100, 50}, {}, 5000, 1}).at(500), (Shape{3, 100, 50}));
}

TEST(Recolouring, TheVectorKernelAgreesWithItsPlainTwin) {
    Floats pixels = random_floats(Index{3} * 320, 1);
    for (float& level : pixels) {
        level = std::round(4 * std::abs(level)) / 4;  // so that greys and ties are common
    }
    on_every_instruction_set([&](Device& /*device*/) {
        for (const ColourChange change :
             {ColourChange{true, -0.4F, 1.5F, 0.7F}, {true, 0.1F, 0.6F, 1.3F}}) {
            Floats plain = pixels;
            change.apply(plain.data(), 320, 3);
            Floats tuned = pixels;
            EXPECT_EQ(cpu::recolour_pixels(tuned.data(), 320, change.hue, change.saturation,
                                           change.exposure),
                      320);
            EXPECT_TRUE(all_close(tuned, plain, 1e-5));
        }
    });
}

}  // namespace
}  // namespace dusknet
