// From scores to masks, and a segmenter through the commands.

#include <fmt/format.h>

#include "base/files.h"
#include "include/dusknet.h"
#include "predict/recognizer.h"
#include "support/image_files.h"
#include "tasks/segment/score_grid.h"

namespace dusknet {
namespace {

/// Interpolates every class at every pixel.
std::vector<std::uint8_t> plain_likeliest(const Floats& scores, const Shape& grid,
                                          const Shape& photo) {
    const auto neighbours = [](Index pixel, Index pixels, Index cells) {
        const double place =
            std::clamp((static_cast<double>(pixel) + 0.5) * static_cast<double>(cells) /
                               static_cast<double>(pixels) -
                           0.5,
                       0.0, static_cast<double>(cells - 1));
        const auto first = static_cast<Index>(place);
        return std::tuple(first, std::min(first + 1, cells - 1),
                          place - static_cast<double>(first));
    };
    return transformed(indices_below(photo.pixels()), [&](Index pixel) {
        const auto rows = neighbours(pixel / photo.width, photo.height, grid.height);
        const auto columns = neighbours(pixel % photo.width, photo.width, grid.width);
        const Doubles own = transformed(indices_below(grid.channels), [&](Index c) {
            const auto along = [&](Index y) {
                return std::lerp(double{scores[offset_of(grid, {0, y, get<0>(columns)}) + c]},
                                 double{scores[offset_of(grid, {0, y, get<1>(columns)}) + c]},
                                 get<2>(columns));
            };
            return std::lerp(along(get<0>(rows)), along(get<1>(rows)), get<2>(rows));
        });
        return static_cast<std::uint8_t>(std::ranges::max_element(own) - own.begin());
    });
}

TEST(ScoreGrid, AgreesWithInterpolatingEveryPixel) {
    const DataSpec spec =
        architecture_of("[net] width=9 height=7 channels=4 [activation] [segment]").data;
    Floats scores = random_floats(spec.targets.shape.size(), 3);
    for (Index cell = 0; cell < 30; ++cell) {
        scores[4 * cell + 2] = 2;  // a plain region
    }
    for (const Shape& photo : {Shape{3, 7, 9}, Shape{3, 50, 131}, Shape{3, 3, 4}, Shape{3, 1, 1}}) {
        EXPECT_EQ(ScoreGrid(spec, scores.data(), photo).likeliest_classes().bytes(),
                  plain_likeliest(scores, spec.targets.shape, photo));
    }
}

TEST(Tiles, OfASegmenterGiveEachPixelItsOwnClass) {
    Model model =
        model_of("[net] width=16 height=12 channels=3 antialias=1 [activation] [segment]");
    Recognizer recognizer(model);
    recognizer.prepare(1, true);
    for (const Shape& shape : {Shape{3, 61, 83}, Shape{3, 12, 40}, Shape{3, 12, 16}}) {
        TestImage photo{shape, std::vector<std::uint8_t>(shape.size())};
        const auto classes = transformed(indices_below(shape.pixels()), [&](Index i) {
            photo.pixels[3 * i + i * i / 7 % 3] = 200;
            return static_cast<std::uint8_t>(i * i / 7 % 3);
        });
        const auto outcomes =
            recognizer.recognize(std::array{ImageSource(photo.view())}, {.is_tiled = true});
        EXPECT_EQ(outcomes[0].result->mask()->bytes(), classes);
    }
}

TEST(Tiles, ThatDisagreeMeetInTheMiddleOfTheirOverlap) {
    const Model model = model_of("[net] width=20 height=1 channels=2 [activation] [segment]");
    const Task& task = task_of(model);
    const auto merger = task.tile_merger({3, 1, 36}, {});
    for (const auto& [columns, number] :
         {std::pair{Range{0, 36}, 1}, {{0, 20}, 0}, {{16, 36}, 1}}) {
        const Floats scores =
            transformed(indices_below(40), [n = number](Index i) { return i % 2 == n ? 1.0F : 0; });
        const float* values = scores.data();
        merger->add(
            {{0, 1}, columns},
            task.decode({model, model.architecture(), {&values, 1}, Shape{3, 1, columns.size()}},
                        {.is_of_tile = true}));
    }
    EXPECT_EQ(merger->finish()->mask()->areas(2), (std::vector<Index>{18, 18}));
}

TEST(SegmentLayer, RefusesWhatCannotFollowAMask) {
    const std::string net = "[net] width=4 height=4 channels=3 ";
    const auto error = [](const std::string& cfg) {
        return error_of([&] { architecture_of(cfg).require_trainable(); });
    };
    EXPECT_TRUE(mentions(error(net + "mixup=1 [conv] filters=2 [segment]"), {"mixup"}));
    EXPECT_TRUE(
        mentions(error(net + "resize=crop [conv] filters=2 [segment]"), {"all of its image"}));
    EXPECT_TRUE(mentions(error(net + "[conv] filters=1 [segment]"), {"from 2 to 255"}));
    EXPECT_TRUE(mentions(error(net + "[conv] filters=6 [segment] [yolo] anchors=1,1 classes=1"),
                         {"cannot go with layer 1"}));
}

/// Photos of a red and a green bar on grey.
struct Segmenter : testing::Test {
    Scratch scratch;
    const std::string set = scratch.path("set");
    const std::string out = scratch.path("out");
    const std::string model = out + "/bars.safetensors";
    const std::string photo = set + "/valid/9.png";
    const std::string cfg = scratch.write_cfg(
        "bars.cfg",
        "[net] width=24 height=16 channels=3 antialias=1 fit=1 batch=4 epochs=25 adamw=1 "
        "learning_rate=0.05 flip=1 [conv] filters=8 activation=leaky [conv] filters=2 "
        "activation=linear [segment] jitter=0.1");

    Segmenter() {
        for (Index i = 0; i < 12; ++i) {
            TestImage image{{3, 32, 48}, std::vector<std::uint8_t>(Index{3} * 32 * 48, 60)};
            TestImage mask{{1, 32, 48}, std::vector<std::uint8_t>(Index{32} * 48)};
            for (Index pixel = 0; pixel < mask.shape.pixels(); ++pixel) {
                const Index bar = (pixel % 48 + 48 - 2 * i) % 48 / 8;
                if (bar < 2) {
                    image.pixels[3 * pixel + bar] = 250;
                    mask.pixels[pixel] = bar + 1;
                }
            }
            const std::string stem = fmt::format("set/{}/{}", i < 8 ? "train" : "valid", i);
            scratch.write(stem + ".png", png_bytes(image));
            scratch.write(stem + "_mask.png", png_bytes(mask));
        }
        scratch.write("set/classes.txt", "background\n\"red\"\ngreen\n");
        const Outcome trained = run_net({"train", cfg, "--data", set, "--out", out});
        EXPECT_EQ(trained.status, 0) << trained.err;
    }
};

TEST_F(Segmenter, LearnsAndGivesMasksAtThePhotosSize) {
    const Outcome scored = run_net({"valid", model, "--data", set, "--json", "--worst",
                                    scratch.path("w.png"), "--confusion", scratch.path("c.svg")});
    EXPECT_EQ(json_field(scored.out, "miou"), 1) << scored.out << scored.err;
    EXPECT_TRUE(is_file(scratch.path("w.png")) && is_file(scratch.path("c.svg")));

    const Outcome found = run_net({"test", model, photo, "--json", "--masks", scratch.path("m"),
                                   "--draw", scratch.path("d")});
    EXPECT_NEAR(Json::parse(found.out).field("areas").field("\"red\"").as_number(), 1.0 / 6, 1e-6);
    const TestImage truth = decoded_bytes(read_file(set + "/valid/9_mask.png"), 1);
    EXPECT_EQ(decoded_bytes(read_file(scratch.path("m/9.png")), 1), truth);
    EXPECT_NE(decoded_bytes(read_file(scratch.path("d/9.png")), 3),
              decoded_bytes(read_file(photo), 3));
    EXPECT_TRUE(fails_with(run_net({"test", model, photo, "--masks", set + "/valid"}), 1,
                           {"9.png", "--force"}));

    dusknet_network* network = nullptr;
    ASSERT_EQ(dusknet_open(model.c_str(), nullptr, &network), DUSKNET_OK);
    const dusknet_source source{photo.c_str(), nullptr, 0, {}};
    dusknet_results results{};
    dusknet_mask mask{};
    EXPECT_EQ(dusknet_result_mask(network, 0, &mask), DUSKNET_BAD_ARGUMENT);
    ASSERT_EQ(dusknet_predict(network, &source, 1, 0, -1, 0, &results), DUSKNET_OK);
    ASSERT_EQ(dusknet_result_mask(network, 0, &mask), DUSKNET_OK);
    EXPECT_EQ(std::vector(mask.classes, mask.classes + Index{mask.width} * mask.height),
              truth.pixels);
    EXPECT_STREQ(results.items[0].name, "background");
    dusknet_free(network);
}

TEST_F(Segmenter, ScoresAreThoseOfAPlainCount) {
    // A quarter of the red bar is labelled green in one photo of four, and a row is ignored.
    const std::string changed = "set/valid/8_mask.png";
    TestImage mask = decoded_bytes(read_file(scratch.path(changed)), 1);
    for (Index y = 0; y < 8; ++y) {
        std::fill_n(&mask.pixels[y * 48 + 16], 8, 2);
    }
    std::fill_n(&mask.pixels[Index{31} * 48], 48, 255);
    scratch.write(changed, png_bytes(mask));
    const std::string json = run_net({"valid", model, "--data", set, "--json"}).out;
    constexpr double bar = 4 * 256 - 8;
    EXPECT_NEAR(json_field(json, "miou"), (1 + (bar - 64) / bar + bar / (bar + 64)) / 3, 1e-6);
    EXPECT_NEAR(json_field(json, "wrong"), 64.0 / (31 * 48), 1e-6);
}

TEST_F(Segmenter, ResumesExportsAndQuantizes) {
    const std::string other = scratch.path("other");
    run_net({"train", cfg, "--data", set, "--out", other, "--set=epochs=10"});
    run_net({"train", cfg, "--data", set, "--out", other, "--resume"});
    EXPECT_EQ(read_file(other + "/bars_final.weights"), read_file(out + "/bars_final.weights"));
    run_net({"export", model, scratch.path("e.onnx")});
    run_net({"quantize", model, scratch.path("q.safetensors"), "--data", set});
    for (const char* copy : {"e.onnx", "q.safetensors"}) {
        const Outcome found = run_shell(net_command({"test", scratch.path(copy), photo}, "cpu"));
        EXPECT_EQ(found.out, run_net({"test", model, photo}).out) << found.err;
    }
}

}  // namespace
}  // namespace dusknet
