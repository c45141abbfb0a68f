// Several runs in one folder, each of which must keep its own class names.

#include <fmt/format.h>

#include <filesystem>

#include "base/files.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

struct Retraining : testing::Test {
    using Words = std::vector<std::string>;

    Scratch scratch;
    const std::string cfg = scratch.write_cfg(
        "a.cfg", "[net] batch=16 epochs=2 [connected] output=2 activation=linear [softmax]");
    const std::string first = table("first.csv", "no", "yes");
    const std::string second = table("second.csv", "yes", "zero");

    std::string table(const std::string& name, const char* low, const char* high) const {
        std::string text = "x,y\n";
        for (Index i = 0; i < 40; ++i) {
            text += fmt::format("{},{}\n", i, i < 20 ? low : high);
        }
        return scratch.write(name, text);
    }

    Outcome run_there(const Words& words) const {
        Outcome outcome =
            run_shell(fmt::format("cd {} && {}", scratch.folder(), net_command(words)));
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return outcome;
    }

    /// Passes if those are the classes that `test` shows.
    testing::AssertionResult shows(const std::string& any_cfg, const std::string& weights,
                                   const Words& names) const {
        return mentions(run_there({"test", any_cfg, weights, first, "--json"}).out, names);
    }
};

TEST_F(Retraining, NewDataKeepsItsOwnNames) {
    run_there({"train", cfg, "--data", first});
    run_there({"train", "backup/a.cfg", "--data", second, "--out", "other"});
    EXPECT_EQ(read_file(scratch.path("other/a.names")), "yes\nzero\n");
    run_there({"train", cfg, "--data", first, "--out", "."});
    run_there({"train", cfg, "--data", second, "--out", "."});
    EXPECT_EQ(read_file(scratch.path("a.names")), "yes\nzero\n");
}

TEST_F(Retraining, WeightsHaveTheNamesOfTheirOwnRun) {
    run_there({"train", cfg, "--data", first});
    run_there({"train", scratch.write("b.cfg", read_file(cfg)), "--data", second});
    EXPECT_TRUE(shows(cfg, "backup/b_final.weights", {"yes", "zero"}));
}

TEST_F(Retraining, ALinkOrACopyStaysWithItsRun) {
    run_there({"train", cfg, "--data", first});
    make_link("backup/a_best.weights", scratch.path("link.weights"));
    EXPECT_TRUE(shows(cfg, "link.weights", {"no", "yes"}));
    scratch.write("backup/good.weights", read_file(scratch.path("backup/a_best.weights")));
    for (const char* seed : {"2", "3"}) {
        run_there({"train", cfg, "--data", second, "--seed", seed});
        EXPECT_TRUE(shows(cfg, "backup/good.weights", {"no", "yes"}));
    }
}

TEST_F(Retraining, DataWithoutNamesTakesNoneFromTheRunBefore) {
    run_there({"train", cfg, "--data", first});
    scratch.write("set/train_x.npy", npy_bytes("<f4", "(2, 1)", bytes_of_values(Floats{0, 1})));
    scratch.write("set/train_y.npy", npy_bytes("<i8", "(2,)", bytes_of_values<Index>({0, 1})));
    run_there({"train", cfg, "--data", "set", "--set", "inputs=1"});
    EXPECT_EQ(read_file(scratch.path("backup/a.names")), "0\n1\n");
    EXPECT_EQ(read_file(scratch.path("backup/previous/a.names")), "no\nyes\n");
}

}  // namespace
}  // namespace dusknet
