// Tracking and counting, on made-up detections whose truth is known.

#include "predict/tracking/tracking.h"

#include "base/files.h"
#include "base/random.h"
#include "base/usage_error.h"
#include "jobs/mot_files.h"
#include "support/scratch.h"
#include "tasks/detect/detect.h"

namespace dusknet {
namespace {

struct Street : testing::Test {
    static constexpr Shape frame{3, 1000, 1000};

    Model model = model_of("[net] inputs=1 [connected] output=3 [softmax]");
    std::optional<Tracking> tracking;
    Json last;

    void start(std::vector<std::string> lines, std::vector<std::string> zones = {}) {
        model.names.names = {"car", "truck", "person"};
        tracking.emplace(TrackingRequest{true, std::move(lines), std::move(zones)}, Selection{},
                         model.names);
    }

    static Detection thing(double x, double y, Index number = 0, float probability = 0.9F) {
        return {number,
                probability,
                {static_cast<float>(x / 1000), static_cast<float>(y / 1000), 0.06F, 0.04F}};
    }

    std::vector<Detection> show(double seconds, std::vector<Detection> found) {
        std::ranges::stable_sort(found, std::greater(), &Detection::probability);
        const SharedResult result = tracking->follow(
            {frame, std::make_shared<FoundObjects>(frame, std::move(found)), {}}, seconds);
        last = Json::object({});
        result->add_to(last, Legend(model));
        return result->detections();
    }

    std::string counts(const char* kind) const {
        const Json part = last.field("counts").field(kind);
        return (part.is_list() ? part.items().at(0) : part).text();
    }
};

/// Six lanes go each way at several speeds. A pillar hides the middle, where the line is.
TEST_F(Street, CountsAreExactWithOcclusionNoiseAndDroppedFrames) {
    for (Index seed = 0; seed < 10; ++seed) {
        start({"500,0,500,1000"});
        const Random random{static_cast<std::uint64_t>(seed)};
        for (Index step = 0, draws = 0; step < 1200; ++step) {
            const double seconds = static_cast<double>(step) / 30;
            std::vector<Detection> found;
            for (Index i = 0; i < 60; ++i) {
                const Index lane = i % 6;
                const Index wave = i / 6;
                const double gone = (seconds - 3 * static_cast<double>(wave)) *
                                    (150 + 50 * static_cast<double>(lane));
                const double x =
                    (lane < 4 ? gone : 1000 - gone) + 4 * (random.uniform(draws++) - 0.5);
                if (x > 30 && x < 970 && std::abs(x - 500) > 60 && random.uniform(draws++) > 0.1) {
                    found.push_back(
                        thing(x, 100 + 70 * static_cast<double>(lane), lane == 0 ? 1 : 0));
                }
            }
            if (random.uniform(draws++) > 0.3 && step % 100 > 8) {
                show(seconds, found);
            }
        }
        EXPECT_EQ(counts("lines"), R"({"left": {"car": 20}, "right": {"car": 30, "truck": 10}})")
            << seed;
        EXPECT_EQ(counts("objects"), R"({"car": 50, "truck": 10})") << seed;
    }
}

TEST_F(Street, AnObjectThatDithersOnTheLineCountsOnce) {
    start({"0,0.5,1,0.5"});
    for (Index step = 0; step < 200; ++step) {
        const Index progress = std::min<Index>(step, 50) + std::max<Index>(step - 150, 0);
        show(static_cast<double>(step) / 30,
             {thing(300, static_cast<double>(400 + 2 * progress + (step % 2 == 0 ? 4 : -4)))});
    }
    EXPECT_EQ(counts("lines"), R"({"up": {}, "down": {"car": 1}})");
}

TEST_F(Street, ObjectsThatStartOnALineDoNotCountButThoseThatLeaveTheFrameDo) {
    start({"980,0,980,1000"});
    for (Index step = 0; step < 30; ++step) {
        const auto gone = static_cast<double>(4 * step);
        Detection leaving = thing(878 + gone, 700, 2);
        leaving.box = shared_area(leaving.box, whole_image);
        Detection parked = thing(981 - gone, 200);
        parked.box.width = 0.01F;
        show(static_cast<double>(step) / 30, {leaving, parked});
    }
    EXPECT_EQ(counts("lines"), R"({"left": {}, "right": {"person": 1}})");
}

TEST_F(Street, GoingRoundALinesEndIsNoCrossing) {
    start({"400,500,0,500"});
    for (Index step = 0; step < 100; ++step) {
        const auto y = static_cast<double>(700 - 4 * step);
        show(static_cast<double>(step) / 30, {thing(300, y), thing(500, y, 2)});
    }
    EXPECT_EQ(counts("lines"), R"({"up": {"car": 1}, "down": {}})");
}

TEST_F(Street, AVehicleSeenAsCarAndTruckIsOneObjectOfItsUsualClass) {
    start({"200,0,200,1000"});
    for (Index step = 0; step < 100; ++step) {
        const auto x = static_cast<double>(100 + 5 * step);
        std::vector<Detection> found{thing(x, 500, step < 30 ? 0 : 1)};
        if (step % 3 == 0) {
            found.push_back(thing(x + 1, 501, step < 30 ? 1 : 0, 0.6F));
        }
        const std::vector<Detection> tracked = show(static_cast<double>(step) / 30, found);
        ASSERT_EQ(tracked.size(), 1);
        EXPECT_EQ(tracked[0].track, 1);
    }
    EXPECT_EQ(counts("lines"), R"({"left": {}, "right": {"truck": 1}})");
}

TEST_F(Street, FaintDetectionsKeepATrackGoingButStartNone) {
    start({});
    for (Index step = 0; step < 200; ++step) {
        const auto x = static_cast<double>(100 + step);
        const std::vector<Detection> tracked =
            show(static_cast<double>(step) / 30,
                 {thing(x, 200, 0, step < 5 ? 0.9F : 0.15F), thing(x, 600, 2, 0.15F)});
        ASSERT_EQ(tracked.size(), 1);
    }
    EXPECT_EQ(counts("objects"), R"({"car": 1})");
}

TEST_F(Street, AZoneCountsVisitorsAndTheirTime) {
    start({}, {"300,0,600,0,600,400,450,300,300,400"});
    for (Index step = 0; step <= 70; ++step) {
        const auto x = static_cast<double>(105 + 10 * step);
        const bool is_hidden = step > 25 && step < 32;
        show(static_cast<double>(step) / 10,
             is_hidden ? std::vector<Detection>{} : std::vector{thing(x, 100, 2), thing(x, 500)});
        if (step == 40) {
            EXPECT_EQ(
                counts("zones"),
                R"({"inside": {"person": 1}, "visitors": {"person": 1}, "seconds": {"person": 2.05}, "stays": [{"track": 1, "seconds": 2.05}]})");
        }
    }
    EXPECT_EQ(
        counts("zones"),
        R"({"inside": {}, "visitors": {"person": 1}, "seconds": {"person": 3}, "stays": []})");
}

TEST_F(Street, BadLinesAndZonesAreRefused) {
    for (const char* line : {"1,2,3", "1,2,1,2", "0.5,0,0.5,360", "a,2,3,4", "", "1,2,3,4,5,6"}) {
        EXPECT_THROW(start({line}), UsageError) << line;
    }
    EXPECT_THROW(start({}, {"0,0,5,5,9,9"}), UsageError);
    start({"1200,0,1200,500"});
    EXPECT_TRUE(mentions(error_of([&] { show(0, {}); }), {"outside", "1000x1000"}));
}

TEST(Tracker, ItForgetsWhatHasGone) {
    Tracker tracker(0.25);
    for (Index step = 0; step < 10'000; ++step) {
        const Index lane = step / 10 % 9;
        tracker.update({{0, 0.9F, {0.1F * static_cast<float>(lane), 0.5F, 0.02F, 0.02F}}},
                       static_cast<double>(step) / 10);
        ASSERT_LE(tracker.tracks().size(), 4);
    }
}

TEST(MotFiles, GapsAreFilledUnlessOnlineAndOnlyOurTracksAreReplaced) {
    const Scratch scratch;
    std::string rows = "frame,id,left,top,width,height,score\r\n";
    for (const int frame : {7, 1, 2, 3, 6}) {
        rows += fmt::format("{},-1,100,50,20,40,0.9,-1,-1,-1\r\n", frame);
    }
    const std::string given = scratch.write("det.txt", rows);
    const std::string out = scratch.path("tracks.txt");
    track_mot_file({given, out});
    EXPECT_EQ(read_lines(out, "tracks").at(3),
              "4,1,100.00,50.00,20.00,40.00,0.9000,-1.0,-1.0,-1.0");
    track_mot_file({.detections = given, .out = out, .is_online = true});
    EXPECT_EQ(read_mot_file(out).size(), 5);
    EXPECT_EQ(
        read_mot_file(scratch.write("sheet.csv", "\"1\";-1;10,5;0;20;40\n;;;\n")).at(1).at(0).box.x,
        20.5);
    const std::string truth = scratch.write("gt.txt", "1,1,100,50,20,40,1,-1,-1,-1\n");
    EXPECT_TRUE(mentions(error_of([&] { track_mot_file({given, truth}); }), {"would replace"}));
    EXPECT_TRUE(
        mentions(error_of([&] { read_mot_file(scratch.write("bad.txt", "1,-1,,4,5,6,0.9,-1\n")); }),
                 {"bad.txt:1", "expected frame"}));
}

}  // namespace
}  // namespace dusknet
