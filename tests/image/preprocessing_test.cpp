#include "data/batch_reader.h"
#include "data/data_set.h"
#include "image/resize.h"
#include "predict/recognizer.h"
#include "support/image_files.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

InputSpec input_spec_of(const std::string& keys) {
    return architecture_of("[net] " + keys + " [avgpool]").data.input;
}

Floats preprocessed(const std::string& keys, const TestImage& image) {
    const InputSpec spec = input_spec_of(keys);
    Floats input(spec.shape.size(), NAN);
    spec.fit(image.view(), input.data());
    return input;
}

Floats in_levels(Floats values) {
    for (float& value : values) {
        value = std::round(255 * value);
    }
    return values;
}

const std::string colour_keys = "channels=3 mean=0.2,0.4,0.6 std=0.5,0.25,0.1 bgr=1 ";
const TestImage one_colour{{3, 1, 1}, {255, 0, 204}};
const Floats one_colour_as_input{2, -1.6, 1.6};

TEST(Preprocessing, NormalizesEachColourBeforeOrderingThem) {
    EXPECT_TRUE(all_close(preprocessed(colour_keys + "width=1 height=1", one_colour),
                          one_colour_as_input, 1e-6));
    EXPECT_TRUE(all_close(preprocessed("channels=3 width=1 height=1 mean=0.5 std=0.5", one_colour),
                          Floats{1, -1, 0.6}, 1e-6));

    Floats shown = one_colour_as_input;
    input_spec_of(colour_keys + "width=1 height=1").normalization.undo({3, 1, 1}, shown.data());
    EXPECT_EQ(in_levels(shown), (Floats{255, 0, 204}));
}

TEST(Preprocessing, BicubicGivesWhatPillowGives) {
    TestImage image{{1, 5, 7}, {}};
    for (int i = 0; i < 35; ++i) {
        image.pixels.push_back(i * 97 % 256);
    }
    const std::string keys = "channels=1 resize=stretch antialias=bicubic ";
    EXPECT_EQ(in_levels(preprocessed(keys + "width=3 height=2", image)),
              (Floats{88, 117, 146, 159, 109, 137}));
    EXPECT_EQ(in_levels(preprocessed(keys + "width=11 height=2", image)),
              (Floats{94,  81,  75,  107, 120, 118, 115, 124, 150, 154, 153,
                      180, 176, 159, 121, 105, 108, 106, 117, 143, 146, 143}));
}

TEST(Preprocessing, CropFractionKeepsTheMiddleAndRoundsAsAsked) {
    const auto first_column = [](const std::string& keys, Index width) {
        TestImage columns{{1, 4, width}, {}};
        for (Index i = 0; i < columns.shape.size(); ++i) {
            columns.pixels.push_back(i % width);
        }
        return in_levels(
            preprocessed("channels=1 width=2 height=2 crop_fraction=0.5 " + keys, columns))[0];
    };
    EXPECT_EQ(first_column("", 4), 1);
    EXPECT_EQ(first_column("antialias=1", 5), 2);
    EXPECT_EQ(first_column("antialias=bicubic", 7), 2);
    EXPECT_EQ(first_column("antialias=bicubic", 9), 4);
    EXPECT_EQ(first_column("antialias=bicubic crop_rounding=down", 9), 3);

    const InputSpec spec = input_spec_of("channels=3 width=224 height=224 crop_fraction=0.965518");
    EXPECT_EQ(resized_shape({3, 375, 500}, spec.shape, spec.framing()), (Shape{0, 232, 309}));
}

TEST(Preprocessing, IsTheSameInTrainingValidationAndTests) {
    const Scratch scratch;
    for (const char* folder : {"train/a", "train/b", "valid/a", "valid/b"}) {
        scratch.write(std::string(folder) + "/1.png", png_bytes(one_colour));
    }
    for (const char* augmentation : {"", "flip=1", "min_area=0.5"}) {
        const DataSpec spec = architecture_of("[net] width=1 height=1 " + colour_keys +
                                              augmentation + " [connected] output=2 [softmax]")
                                  .data;
        const DataSet data = load_data_set(scratch.folder(), spec);
        Floats input(3);
        Floats target(2);
        const std::vector<Index> first{0};
        BatchReader(*data.train, spec).read_augmented(first, {1, 1}, {input.data(), target.data()});
        EXPECT_TRUE(all_close(input, one_colour_as_input, 1e-6)) << augmentation;
        BatchReader(*data.valid, spec).read(first, {input.data(), target.data()});
        EXPECT_TRUE(all_close(input, one_colour_as_input, 1e-6));
    }

    Model model = model_of("[net] width=1 height=1 " + colour_keys + "[avgpool]");
    Recognizer recognizer(model);
    recognizer.prepare(1);
    const ImageSource file = scratch.path("valid/a/1.png");
    const ImageResult found = recognizer.recognize({&file, 1}, {}).at(0);
    EXPECT_NEAR(found.result->detections().at(0).probability, 2, 1e-5);
}

TEST(Preprocessing, RefusesKeysThatCannotApply) {
    const auto error = [](const std::string& keys) {
        return error_of([&] { input_spec_of("width=4 height=4 " + keys); });
    };
    EXPECT_TRUE(mentions(error("channels=3 mean=0.5,0.5"), {"mean", "2 values", "channels=3"}));
    EXPECT_TRUE(mentions(error("channels=3 mean=124,116,104"), {"mean", "0 to 1"}));
    EXPECT_TRUE(mentions(error("channels=3 std=0"), {"std"}));
    EXPECT_TRUE(mentions(error("channels=1 bgr=1"), {"bgr", "channels=1"}));
    EXPECT_TRUE(mentions(error("channels=1 antialias=bicubc"), {"bicubic"}));
    EXPECT_TRUE(mentions(error("channels=6 crop_fraction=0.9 [yolo] classes=1 anchors=1,1"),
                         {"crop_fraction", "must see all of its image"}));
}

}  // namespace
}  // namespace dusknet
