// The commands on tables and LIBSVM files.

#include <fmt/format.h>

#include <filesystem>

#include "base/files.h"
#include "base/npy.h"
#include "spec/encoding.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

class TableCommands : public testing::Test {
protected:
    /// A price is 3,000 for each unit of area, and 100,000 more in the south.
    std::string write_houses(const std::string& name, Index least_area = 50) const {
        std::string text = "area,town,price\n";
        for (Index i = 0; i < 300; ++i) {
            const Index area = least_area + i * 37 % 150;
            const bool is_south = i % 7 < 3;
            text += fmt::format("{},{},{}\n", area, is_south ? "south" : "north",
                                3000 * area + (is_south ? 100'000 : 0));
        }
        return scratch.write(name, text);
    }

    Outcome train(std::vector<std::string> words) const {
        words.insert(words.begin(), {"train", cfg});
        words.insert(words.end(), {"--out", scratch.path("out")});
        return run_net(words);
    }

    Scratch scratch;
    std::string cfg = scratch.write_cfg(
        "a.cfg",
        "[net] batch=32 epochs=30 learning_rate=0.05 decay=0 [connected] activation=linear [cost]");
    std::string weights = scratch.path("out/a_final.weights");
    std::string encoding = scratch.path("out/a.encoding");
};

TEST_F(TableCommands, TheBundledCfgLearnsThePenguins) {
    cfg = "cfg/penguins.cfg";
    weights = scratch.path("out/penguins_final.weights");
    EXPECT_TRUE(mentions(train({}).err, {"filled 19 missing cells",
                                         "Predicting: \"species\", from 7 other columns"}));
    const std::string all = run_net({"valid", cfg, weights, "--all", "--json"}).out;
    EXPECT_EQ(json_field(all, "images"), 344);
    EXPECT_GT(json_field(all, "top1"), 0.98);
    EXPECT_NEAR(json_field(run_net({"valid", cfg, weights, "--json"}).out, "images"), 34, 17);

    const std::string bird = scratch.write(
        "bird.csv",
        "tag,sex,year,island,bill_length_mm,bill_depth_mm,flipper_length_mm,body_mass_g\n"
        "=A1,male,2008,Biscoe,50,15.5,222,5600\n");
    EXPECT_TRUE(mentions(run_net({"test", cfg, weights, bird}).out, {"%  Gentoo\n"}));
    EXPECT_TRUE(mentions(run_net({"test", cfg, weights, bird, "--json"}).out,
                         {R"("row": 1, "predictions": [{"class": 2, "name": "Gentoo")"}));
    EXPECT_TRUE(mentions(run_net({"test", cfg, weights, bird, "--csv"}).out,
                         {"body_mass_g,prediction,probability\n'=A1,male,", ",5600,Gentoo,"}));
    EXPECT_TRUE(mentions(run_net({"info", cfg, "--json"}).out, {R"("input": [10, 1, 1])"}));

    const std::string reversed = scratch.write("reversed.names", "Gentoo\nChinstrap\nAdelie\n");
    EXPECT_TRUE(fails_with(run_net({"test", cfg, weights, bird, "--names", reversed}), 1,
                           {"reversed.names", "another order"}));
    const std::string formulas = scratch.write("formulas.names", "=a\n+b\n@c\n");
    EXPECT_TRUE(mentions(run_net({"test", cfg, weights, bird, "--names", formulas, "--csv"}).out,
                         {",5600,'@c,"}));

    ASSERT_TRUE(std::filesystem::remove(scratch.path("out/penguins.names")));
    EXPECT_TRUE(mentions(run_net({"valid", cfg, weights}).out, {"Gentoo"}));
    EXPECT_TRUE(mentions(run_net({"test", cfg, weights, bird}).out, {"%  Gentoo\n"}));
}

TEST_F(TableCommands, ValuesAreInTheColumnsOwnUnits) {
    ASSERT_EQ(train({"--data", write_houses("houses.csv")}).status, 0);
    // Both prices are 20,000 too high, and the areas have another mean than in training.
    const std::string other =
        scratch.write("other.csv", "town,area,price\nsouth,300,1020000\nnorth,400,1220000\n");
    const double allowed = 1e6 * tolerance_for(1e-5);
    EXPECT_NEAR(json_field(run_net({"test", cfg, weights, other, "--json"}).out, "value"), 1e6,
                allowed);
    const Outcome valid = run_net({"valid", cfg, weights, "--data", other, "--all", "--json"});
    EXPECT_NEAR(json_field(valid.out, "mae"), 20'000, allowed);

    ASSERT_EQ(run_net({"export", cfg, weights, scratch.path("a.onnx")}).status, 0);
    Encoding exported = read_encoding(encoding);
    exported.target = ColumnEncoding{"price", 0, 1};  // as the graph gives prices itself
    EXPECT_TRUE(mentions(read_file(scratch.path("a.onnx")), {exported.text()}));
    std::filesystem::remove(encoding);
    EXPECT_TRUE(fails_with(run_net({"test", cfg, weights, other}), 1, {"a.encoding"}));
    EXPECT_TRUE(fails_with(run_net({"valid", cfg, weights, "--data", other, "--set", "inputs=3"}),
                           1, {"a.encoding"}));
}

TEST_F(TableCommands, ExcelsUnicodeTextIsATable) {
    std::string bytes = "\xff\xfe";
    for (const char byte : read_file(write_houses("houses.csv"))) {
        bytes += {byte == ',' ? '\t' : byte, '\0'};
    }
    const std::string houses = scratch.write("houses.txt", bytes);
    ASSERT_EQ(train({"--data", houses}).status, 0);
    EXPECT_NEAR(json_field(run_net({"test", cfg, weights, houses, "--json"}).out, "value"), 250'000,
                1e6 * tolerance_for(1e-5));
}

TEST_F(TableCommands, TheEncodingGoesWithItsRun) {
    write_houses("houses/valid.csv");
    write_houses("larger/valid.csv");
    const std::string houses = folder_of(write_houses("houses/train.csv"));
    const std::string larger = folder_of(write_houses("larger/train.csv", 80));
    ASSERT_EQ(train({"--data", houses}).status, 0);
    const std::string first = read_file(encoding);
    EXPECT_TRUE(fails_with(train({"--data", larger, "--resume", "--set", "epochs=31"}), 1,
                           {"cannot resume", "rows"}));
    EXPECT_EQ(train({"--data", houses, "--resume", "--set", "epochs=31"}).status, 0);

    ASSERT_EQ(train({weights, "--data", larger}).status, 0);
    EXPECT_EQ(read_file(encoding), first) << "weights that train further keep their encoding";
    ASSERT_EQ(train({"--data", larger}).status, 0);
    EXPECT_NE(read_file(encoding), first);
    EXPECT_EQ(read_file(scratch.path("out/previous/a.encoding")), first);
}

TEST_F(TableCommands, OnlyATableSizesTheInput) {
    EXPECT_TRUE(mentions(run_net({"info", cfg}).err, {"--set data=FILE.csv"}));
    EXPECT_TRUE(fails_with(train({"--data", "data/mnist-5k"}), 1, {"input's size is missing"}));
    EXPECT_TRUE(fails_with(run_net({"bench", cfg}), 1, {"input's size is missing"}));
}

TEST_F(TableCommands, LibsvmIndicesCountAsInTraining) {
    cfg = scratch.write_cfg("a.cfg",
                            "[net] inputs=3 batch=3 epochs=200 learning_rate=0.1 decay=0 "
                            "[connected] activation=linear [cost]");
    const std::string one = scratch.write("one.svm", "0 1:1\n");
    const auto value_of = [&](const std::string& path) {
        return json_field(run_net({"test", cfg, weights, path, "--json"}).out, "value");
    };
    scratch.write("set/train.svm", "10 1:1\n20 2:1\n30 3:1\n");
    ASSERT_EQ(train({"--data", scratch.path("set")}).status, 0);
    EXPECT_NEAR(value_of(one), 10, 0.01);
    const std::string zero = scratch.write("zero.svm", "0 0:1\n");
    EXPECT_TRUE(fails_with(run_net({"test", cfg, weights, zero}), 1, {"count from 1"}));

    scratch.write("set/train.svm", "10 0:1\n20 1:1\n30 2:1\n");
    ASSERT_EQ(train({"--data", scratch.path("set")}).status, 0);
    ASSERT_EQ(run_net({"run", cfg, weights, one, scratch.path("out.npy")}).status, 0);
    float output = 0;
    read_npy(scratch.path("out.npy")).read(0, 1, &output);
    EXPECT_NEAR(output, 20, 0.01);

    std::filesystem::remove(encoding);
    EXPECT_TRUE(fails_with(run_net({"test", cfg, weights, one}), 1, {"from 0 or from 1"}));
    EXPECT_NEAR(value_of(zero), 10, 0.01);
    EXPECT_NEAR(value_of(scratch.write("three.svm", "0 3:1\n")), 30, 0.01);
}

}  // namespace
}  // namespace dusknet
