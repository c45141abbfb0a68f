// dusknet_test() gives what the command gives, from every kind of source.

#include <fmt/format.h>

#include <filesystem>

#include "base/files.h"
#include "include/dusknet.h"
#include "support/spot_finder.h"

namespace dusknet {
namespace {

struct ApiPredicting : SpotFinder {
    using Network = std::unique_ptr<dusknet_network, decltype(&dusknet_free)>;

    /// What the callback has been given.
    struct Heard {
        Index last = 0;  // the count of results at which it stops the job; 0 for none
        std::string lines{};
        std::vector<std::vector<dusknet_result>> results{};
        dusknet_status status = DUSKNET_OK;

        static int hear(const dusknet_event* event, void* context) {
            Heard& self = *static_cast<Heard*>(context);
            if (event->kind != DUSKNET_EVENT_RESULT) {
                return 0;
            }
            const auto [items, count] = event->results;
            self.lines += fmt::format("{}\n", event->text);
            self.results.emplace_back(items, items + count);
            return std::ssize(self.results) == self.last ? 1 : 0;
        }
    };

    static Network load(const std::string& cfg_path, const std::string& weights_path) {
        const std::string device = "device=" + tested_device();
        const std::string precision = precision_setting();
        const std::array<const char*, 3> options{device.c_str(), precision.c_str(), nullptr};
        dusknet_network* loaded = nullptr;
        EXPECT_EQ(dusknet_load(cfg_path.c_str(), weights_path.c_str(), options.data(), &loaded),
                  DUSKNET_OK);
        return {loaded, dusknet_free};
    }

    Heard predict(const dusknet_source& source, const std::string& option = "",
                  Index last = 0) const {
        Heard heard{last};
        const std::array<const char*, 2> options{option.empty() ? nullptr : option.c_str(),
                                                 nullptr};
        const dusknet_job job{options.data(), Heard::hear, &heard, nullptr};
        heard.status = dusknet_test(network.get(), &source, 1, &job);
        return heard;
    }

    Heard predict(const std::string& path, const std::string& option = "", Index last = 0) const {
        return predict(dusknet_source{path.c_str(), nullptr, 0, {}}, option, last);
    }

    Network network = load(cfg, weights);
};

TEST_F(ApiPredicting, TilesFindWhatTheCommandFinds) {
    const std::string photo = write_spot("large.png", {3, 96, 96}, 88, 88);
    EXPECT_TRUE(predict(photo).results.at(0).empty());
    const Heard tiled = predict(photo, "tile=1");
    EXPECT_EQ(tiled.lines, run_test({photo, "--tile", "--json"}).out);
    EXPECT_EQ(tiled.results.at(0).at(0).left, 88);

    const std::string bytes = read_file(photo);
    const dusknet_source in_memory{nullptr, bytes.data(), bytes.size(), {}};
    EXPECT_EQ(predict(in_memory, "tile=1").results.at(0).at(0).left, 88);
    EXPECT_EQ(predict(in_memory, "draw=" + scratch.path("drawn")).status, DUSKNET_BAD_ARGUMENT);
}

TEST_F(ApiPredicting, AFolderIsDrawnAndLabelledAsByTheCommand) {
    write_spot("a.png", {3, 32, 32}, 8, 16);
    write_spot("b.png", {3, 32, 32}, 0, 0, 1);
    const std::string folder = scratch.folder();
    const Outcome command = run_test(
        {folder, "--json", "--draw", scratch.path("command"), "--labels", scratch.path("command")});
    const Scratch out;
    std::filesystem::rename(scratch.path("command"), out.path("command"));
    EXPECT_EQ(predict(folder, "draw=" + out.path("c")).lines, command.out);
    EXPECT_EQ(predict(folder, "labels=" + out.path("c"), 1).results.size(), 1);
    for (const std::string name : {"/a.png", "/b.png", "/a.txt"}) {
        EXPECT_TRUE(read_file(out.path("c") + name) == read_file(out.path("command") + name));
    }
    EXPECT_EQ(predict(scratch.path("missing.png")).status, DUSKNET_FAILED);
    EXPECT_TRUE(mentions(dusknet_error(), {"missing.png"}));
}

TEST_F(ApiPredicting, AVideoGivesTheCommandsFramesAndCanBeStopped) {
    if (run_shell("command -v ffmpeg").status != 0) {
        GTEST_SKIP() << "ffmpeg is not installed";
    }
    for (Index i = 0; i < 12; ++i) {
        write_spot(fmt::format("{}.png", i), {3, 32, 32}, 0, 8 * (i % 4));
    }
    run_shell(
        fmt::format("cd {} && ffmpeg -v error -i %d.png -c:v png clip.mov", scratch.folder()));
    const std::string clip = scratch.path("clip.mov");
    const Heard all = predict(clip);
    EXPECT_EQ(all.lines, run_test({clip, "--json"}).out);
    EXPECT_EQ(all.results.at(11).at(0).left, 24);

    const Heard some = predict(clip, "draw=" + scratch.path("drawn.mp4"), 3);
    EXPECT_EQ(some.status, DUSKNET_OK);
    EXPECT_EQ(some.results.size(), 3);
    EXPECT_EQ(predict(scratch.path("drawn.mp4")).results.size(), 3);
}

TEST_F(ApiPredicting, ATableGivesTheCommandsRowsInItsOwnUnits) {
    std::string text = "area,price\n";
    for (Index area = 0; area < 100; ++area) {
        text += fmt::format("{},{}\n", area, 1000 + 30 * area);
    }
    const std::string table = scratch.write("houses.csv", text);
    EXPECT_EQ(predict(table).status, DUSKNET_FAILED) << "a detector takes no rows";

    const std::string prices = scratch.write_cfg(
        "prices.cfg",
        "[net] batch=16 epochs=20 learning_rate=0.05 [connected] activation=linear [cost]");
    run_net({"train", prices, "--data", table, "--out", scratch.path("out")});
    const std::string trained = scratch.path("out/prices_final.weights");
    network = load(prices, trained);
    const Heard rows = predict(table);
    EXPECT_EQ(rows.lines, run_net({"test", prices, trained, table, "--json"}).out);
    EXPECT_NEAR(rows.results.at(50).at(0).probability, 2500, 30);
    EXPECT_EQ(predict(table, "", 2).results.size(), 2);
    EXPECT_EQ(predict(table, "tile=1").status, DUSKNET_FAILED);
}

}  // namespace
}  // namespace dusknet
