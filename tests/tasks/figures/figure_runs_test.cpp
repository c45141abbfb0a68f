// A detector that grows a branch, from its training to its exports.

#include <fmt/ranges.h>

#include "image/turned_box.h"
#include "include/dusknet.h"
#include "support/image_files.h"
#include "tasks/detect/tiles.h"
#include "tasks/masks/object_mask.h"
#include "tasks/rotated/turned_figure.h"

namespace dusknet {
namespace {

/// Photos of a slanted bar that is red at its first end.
struct FigureRuns : testing::TestWithParam<std::pair<const char*, const char*>> {
    Scratch scratch;
    const std::string task = GetParam().first;
    const std::string key = GetParam().second;
    const std::string set = scratch.path("set");
    const std::string model = scratch.path("out/bars.safetensors");
    const std::string photo = set + "/valid/20.png";
    const std::string cfg = scratch.write_cfg(
        "bars.cfg",
        "[net] width=48 height=48 channels=3 fit=1 batch=4 epochs=40 adamw=1 learning_rate=0.01 "
        "policy=cosine "
        "[conv] filters=8 size=3 pad=1 stride=2 batch_normalize=1 activation=relu "
        "[conv] filters=16 size=5 pad=1 stride=2 batch_normalize=1 activation=relu "
        "[conv] filters=16 size=7 pad=1 batch_normalize=1 activation=relu "
        "[conv] filters=32 activation=linear init_value=0.1 [route] layers=-2 "
        "[conv] filters=1 activation=linear init_value=0.1 bias_value=-3 [detect] boxes=-3 "
        "scores=-1 jitter=0.1");

    static TurnedBox bar_of(Index i) {
        return {{20.0 + static_cast<double>(i * 5 % 9), 20.0 + static_cast<double>(i * 3 % 8)},
                28,
                12,
                i % 2 == 0 ? 0.6 : -0.6};
    }

    FigureRuns() {
        constexpr Shape shape{3, 48, 48};
        for (Index i = 0; i < 24; ++i) {
            const TurnedBox bar = bar_of(i);
            TestImage image{shape,
                            std::vector<std::uint8_t>(shape.size(), static_cast<std::uint8_t>(i))};
            const Silhouette pixels = Silhouette::of_polygon(bar.corners(), shape);
            for (const auto [y, begin, end] : pixels.runs()) {
                for (Index x = begin; x < end; ++x) {
                    image.pixels[offset_of(shape, {0, y, x}) +
                                 (static_cast<double>(x) < bar.centre.x ? 0 : 1)] = 250;
                }
            }
            const Box box = TurnedFigure(bar).hull_in(shape);
            const std::vector<double> corners = label_row_of(bar.corners(), shape);
            const std::vector<double> pose{box.x,      box.y, box.width,  box.height, corners[0],
                                           corners[1], 2,     corners[4], corners[5], 2};
            const std::string stem = fmt::format("set/{}/{}", i < 20 ? "train" : "valid", i);
            scratch.write(stem + ".png", png_bytes(image));
            scratch.write(
                stem + ".txt",
                fmt::format("0 {}\n", fmt::join(task == "keypoints" ? pose : corners, " ")));
        }
    }

    Outcome train(const std::string& out, std::vector<std::string> more) const {
        more.insert(more.begin(), {"train", "--data", set, "--out", scratch.path(out)});
        return run_net(more);
    }

    /// The mAP50 of the figures.
    double score(const std::string& source, const std::string& data) const {
        const Outcome scored = run_shell(net_command(
            {"valid", source, "--data", data, "--json", "--worst", scratch.path("w.png")}, "cpu"));
        EXPECT_EQ(scored.status, 0) << scored.err;
        return json_field(scored.out, key + "50");
    }

    void check_c_api() const {
        dusknet_network* network = nullptr;
        ASSERT_EQ(dusknet_open(model.c_str(), nullptr, &network), DUSKNET_OK);
        dusknet_results results{};
        const dusknet_figure* figures = nullptr;
        ASSERT_EQ(dusknet_detect_file(network, photo.c_str(), 0.25F, 0.45F, &results), DUSKNET_OK);
        ASSERT_EQ(dusknet_result_figures(network, 0, &figures), DUSKNET_OK);
        ASSERT_NE(figures, nullptr);
        const Vertex corner = bar_of(20).corners()[0];
        if (task == "masks") {
            const auto length = [](const dusknet_stripe& one) {
                return one.end - one.begin;
            };
            EXPECT_NEAR(sum_of(std::span(figures->stripes, figures->stripe_count), length), 28 * 12,
                        50);
        } else {
            const dusknet_point first =
                *(task == "keypoints" ? figures->keypoints : figures->corners);
            EXPECT_LT(std::hypot(first.x - corner.x, first.y - corner.y), 4);
        }
        dusknet_free(network);
    }
};

TEST_P(FigureRuns, AreLearnedSavedAndConverted) {
    const Outcome boxes = train("boxes", {cfg, "--set=epochs=5"});
    EXPECT_TRUE(
        mentions(boxes.err, {task == "keypoints" ? "add --task keypoints" : "add --task rotated"}));
    const std::string start = scratch.path("boxes/bars.safetensors");
    const Outcome trained = train("out", {start, "--task", task, "--set=epochs=40"});
    ASSERT_EQ(trained.status, 0) << trained.err;
    EXPECT_EQ(score(model, set), 1) << trained.err;
    check_c_api();

    run_net({"export", model, scratch.path("e.onnx")});
    run_net({"quantize", model, scratch.path("q.safetensors"), "--data", set});
    EXPECT_EQ(score(scratch.path("e.onnx"), set), 1);
    EXPECT_EQ(score(scratch.path("q.safetensors"), set), 1);

    // Its own results are labels that it agrees with.
    const std::string own = folder_of(scratch.write("own/valid/a.png", read_file(photo)));
    const Outcome found = run_net(
        {"test", model, own, "--json", "--top=1", "--labels", own, "--draw", scratch.path("d")});
    EXPECT_TRUE(mentions(
        found.out, {task == "masks" ? "polygons" : (task == "rotated" ? "corners" : "keypoints")}));
    EXPECT_GE(json_field(run_net({"valid", model, "--data", own, "--json"}).out, key), 0.9);
    EXPECT_EQ(
        run_net({"preview", cfg, "--data", set, "--task", task, "--out", scratch.path("p.png")})
            .status,
        0);
    EXPECT_EQ(run_net({"check", model}).status, 0);
}

TEST_P(FigureRuns, Resume) {
    // An export has lost its normalization, which a run from it restores.
    train("boxes", {cfg, "--set=epochs=1"});
    const std::string start = scratch.path("bars.onnx");
    run_net({"export", scratch.path("boxes/bars.safetensors"), start});
    const auto run = [&](const std::string& out, const std::string& epochs,
                         const std::string& last) {
        const Outcome ran =
            train(out, {start, "--task", task, "--set=epochs=" + epochs, "--set=policy=constant",
                        "--set=warmup=0", "--set=close_mosaic=0", "--set=width=64",
                        "--set=height=64", last});
        EXPECT_EQ(ran.status, 0) << ran.err;
    };
    run("whole", "2", "--seed=1");
    run("out", "1", "--seed=1");
    run("out", "2", "--resume");
    EXPECT_EQ(read_file(scratch.path("out/bars_final.weights")),
              read_file(scratch.path("whole/bars_final.weights")));
}

INSTANTIATE_TEST_SUITE_P(Tasks, FigureRuns,
                         testing::Values(std::pair{"masks", "mask_map"},
                                         std::pair{"keypoints", "keypoint_map"},
                                         std::pair{"rotated", "rotated_map"}));

TEST(Tiles, JoinTheFiguresOfAnObjectThatTheyCut) {
    constexpr Shape image{3, 100, 180};
    constexpr Shape side{3, 100, 100};
    const std::vector<Tile> tiles{{{0, 100}, {0, 100}}, {{0, 100}, {80, 180}}};
    for (const bool is_mask : {true, false}) {
        const auto sighting = [&](const TurnedBox& part) {
            const auto turned = std::make_shared<TurnedFigure>(part);
            const auto mask =
                std::make_shared<ObjectMask>(Silhouette::of_polygon(part.corners(), side));
            return std::vector<Detection>{
                {0, 0.9F, turned->hull_in(side), is_mask ? SharedFigure(mask) : turned}};
        };
        const std::vector<Detection> merged =
            merge_tiles(image, tiles,
                        {sighting({{70, 50}, 60, 10, 0}), sighting({{30, 50}, 60, 10, 0})}, 0.45F);
        ASSERT_EQ(merged.size(), 1);
        EXPECT_EQ(merged[0].figure->summary(), is_mask ? "1000 pixels" : "100 by 10 at 0 degrees");
    }
}

}  // namespace
}  // namespace dusknet
