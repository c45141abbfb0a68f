// A run's report, and the labels that a model doubts.

#include "base/files.h"
#include "base/json.h"
#include "image/canvas.h"
#include "support/spot_finder.h"

namespace dusknet {
namespace {

/// The spot finder is right about 40 photos, of which some have been given wrong labels.
struct DoubtedLabels : SpotFinder {
    DoubtedLabels() {
        for (Index i = 0; i < 40; ++i) {
            const std::string name = fmt::format("set/{}/{}", i < 30 ? "train" : "valid", i);
            const Index cell = i == 39 ? 3 : (i < 30 ? i % 8 : 8 + i % 8);
            write_spot(name + ".png", {3, 32, 32}, 8 * (cell / 4), 8 * (cell % 4), i % 2);
            const Index row = cell / 4;
            scratch.write(name + ".txt",
                          i == 5 ? ""
                                 : fmt::format("{} {:g} {:g} 0.25 0.25\n", i == 32 ? 1 : i % 2,
                                               0.125 + 0.25 * static_cast<double>(cell % 4),
                                               0.125 + 0.25 * static_cast<double>(row)));
        }
        scratch.write("spots.names", "<script>\ngrün\n");
    }

    Outcome valid(std::vector<std::string> more) const {
        more.insert(more.begin(), {"valid", cfg, weights, "--data", scratch.path("set")});
        return run_net(more);
    }
};

TEST_F(DoubtedLabels, DeletedAndSwappedLabelsAndCopiesAreListedByFile) {
    const Outcome outcome = valid({"--mistakes", "20", "--json"});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Json scores = Json::parse(outcome.out);
    const std::vector<Json> suspects = scores.field("suspects").items();
    ASSERT_EQ(suspects.size(), 2);
    EXPECT_TRUE(mentions(suspects[0].text(),
                         {"valid/32.png", "wrong_class", R"("class": 1, "predicted": 0)"}));
    EXPECT_TRUE(mentions(suspects[1].text(),
                         {"train/5.png", "unlabelled", "[8, 8, 8, 8]", R"("split": "train")"}));
    EXPECT_EQ(scores.field("confusion").text(), "[[4, 0, 0], [1, 5, 0], [0, 0, 0]]");
    EXPECT_TRUE(mentions(scores.field("mistakes").text(), {"valid/32.png", R"("missed": 1)"}));
    const std::vector<Json> duplicates = scores.field("duplicates").items();
    ASSERT_EQ(duplicates.size(), 1);
    EXPECT_TRUE(mentions(duplicates[0].text(), {"valid/39.png", "train/"}));
}

TEST_F(DoubtedLabels, TheReportKeepsNamesAsTextAndReplacesOnlyAReport) {
    const std::string page = scratch.path("report.html");
    for (int turn = 0; turn < 2; ++turn) {
        ASSERT_EQ(valid({"--report", page}).status, 0);
    }
    const std::string html = read_file(page);
    EXPECT_TRUE(mentions(html, {"&#60;script&#62;", "grün may be", "train/5.png", "Near duplicates",
                                "data:image/jpeg"}));
    EXPECT_EQ(html.find("<script"), std::string::npos);
    EXPECT_TRUE(fails_with(valid({"--report", scratch.write("own.html", "<!DOCTYPE html>mine")}), 1,
                           {"would replace"}));
    EXPECT_TRUE(fails_with(valid({"--report", scratch.path("a.pdf")}), 2, {".html"}));
}

TEST(RunReport, ItHasTheCurvesOfEarlierRuns) {
    const Scratch scratch;
    for (const char* epochs : {"epochs=2", "epochs=3"}) {
        ASSERT_EQ(run_net({"train", "cfg/penguins.cfg", "--out", scratch.folder(), "--set", epochs})
                      .status,
                  0);
    }
    EXPECT_TRUE(mentions(read_file(scratch.path("penguins_report.html")),
                         {"penguins (this run)", "previous/penguins", "Confusion"}));
    EXPECT_TRUE(is_file(scratch.path("previous/penguins_report.html")));
}

TEST(Lettering, AccentsShowAndEdgesAreSmooth) {
    if (run_shell("pango-view --version && fc-list | grep -q .").status != 0) {
        GTEST_SKIP() << "Pango or a font is missing";
    }
    const auto drawn = [](const std::string& text) {
        Canvas canvas(24, 80, {255, 255, 255});
        canvas.write(text, 0, 0, 24);
        return canvas.take_pixels();
    };
    EXPECT_NE(drawn("vélo"), drawn("velo"));
    EXPECT_NE(drawn("vélo"), drawn("vèlo"));
    EXPECT_EQ(drawn("vélo"), drawn("ve\u0301lo"));
    EXPECT_GT(
        std::ranges::count_if(drawn("vélo"), [](int level) { return level > 50 && level < 200; }),
        50);
}

}  // namespace
}  // namespace dusknet
