// Videos, through the ffmpeg program.

#include <fmt/format.h>

#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"
#include "image/video/video_reader.h"
#include "support/mock_server.h"
#include "support/spot_finder.h"

namespace dusknet {
namespace {

struct Video : SpotFinder {
    const std::string clip = scratch.path(is_windows ? "a clip é&$(x).mov" : "a clip:$(x).mov");
    const std::string drawn = scratch.path("out.mp4");

    /// The clip has 20 frames at 10 a second, in which a red spot goes round the top row of cells.
    void SetUp() override {
        if (run_shell("command -v ffmpeg").status != 0) {
            GTEST_SKIP() << "ffmpeg is not installed";
        }
        for (Index i = 0; i < 20; ++i) {
            write_spot(fmt::format("{}.png", i), {3, 32, 32}, 0, 8 * (i % 4));
        }
        ffmpeg("-framerate 10 -i %d.png -c:v png -movflags faststart", clip);
    }

    void ffmpeg(const std::string& options, const std::string& out) const {
        const Outcome outcome =
            run_shell(fmt::format("cd {} && ffmpeg -v error {} {}", scratch.folder(), options,
                                  shell_word(out, Shell::posix)));
        ASSERT_EQ(outcome.status, 0) << outcome.err;
    }

    static std::vector<Frame> frames_of(const std::string& path) {
        VideoReader video(path);
        std::vector<Frame> frames;
        while (!video.has_ended()) {
            if (std::optional<Frame> frame = video.next()) {
                frames.push_back(std::move(*frame));
            }
        }
        video.finish(fail_on_warning);
        return frames;
    }
};

TEST_F(Video, EachFrameIsReportedAndDrawn) {
    const Outcome outcome =
        run_test({clip, "--json", "--draw", drawn, "--labels", scratch.path("labels")});
    const std::vector<std::string_view> lines = split(trim(outcome.out), '\n');
    ASSERT_EQ(lines.size(), 20) << outcome.err;
    for (Index i = 0; i < 20; ++i) {
        const std::string line(lines[i]);
        EXPECT_EQ(json_field(line, "frame"), i);
        EXPECT_EQ(json_field(line, "time"), i / 10.0);
        EXPECT_TRUE(mentions(line, {"red", fmt::format("[{}, 0, 8, 8]", 8 * (i % 4))}));
    }
    const std::vector<Frame> frames = frames_of(drawn);
    ASSERT_EQ(frames.size(), 20);
    EXPECT_GT(frames[0].pixels[2], 60) << "the spot has no blue, but its outline does";
    EXPECT_EQ(list_files(scratch.path("labels")).size(), 1 + 2 * 20);
    EXPECT_TRUE(
        fails_with(run_test({clip, "--labels", scratch.path("labels")}), 1, {"another video"}));
}

TEST_F(Video, EachClipInAFolderIsCountedAndKeepsItsSound) {
    scratch.write("clips/notes.txt", "");
    ffmpeg("-framerate 10 -i %d.png -f lavfi -i sine -frames:v 4 -t 0.4 -c:v png",
           scratch.path("clips/a.mov"));
    ffmpeg("-framerate 10 -i %d.png -frames:v 4 -vf hflip -c:v png", scratch.path("clips/a.mkv"));
    const Outcome outcome = run_test(
        {scratch.path("clips"), "--line", "16,0,16,32", "--json", "--draw", scratch.path("out")});
    EXPECT_TRUE(
        mentions(outcome.err, {"Line 1: left 1 red; right 0", "Line 1: left 0; right 1 red"}));
    EXPECT_TRUE(mentions(outcome.out, {R"([24, 0, 8, 8], "track": 1)", R"("right": {"red": 1})"}));
    EXPECT_FALSE(VideoReader(scratch.path("out/a.mp4")).format().has_sound);
    EXPECT_TRUE(VideoReader(scratch.path("out/a-2.mp4")).format().has_sound);
    EXPECT_TRUE(fails_with(run_test({scratch.path("0.png"), "--track"}), 2, {"needs a video"}));
}

TEST_F(Video, AnHttpCameraIsLiveAndIsOpenedAgainButAFileIsNot) {
    ffmpeg("-framerate 10 -i %d.png -f mpjpeg", scratch.path("camera"));
    ffmpeg("-framerate 10 -i %d.png -c:v png -f matroska -live 1", scratch.path("piped"));
    int connections = 0;
    const MockServer server([&](const std::string& head) {
        if (head.starts_with("GET /clip")) {
            return MockServer::answer(200, read_file(scratch.path("piped")));
        }
        return ++connections > 2 ? MockServer::answer(503)
                                 : "HTTP/1.1 200 OK\r\nContent-Type: "
                                   "multipart/x-mixed-replace;boundary=ffmpeg\r\n\r\n" +
                                       read_file(scratch.path("camera"));
    });
    const Outcome live = run_test(
        {server.url("me:secret@127.0.0.1") + "/stream?pwd=secret", "--json", "--reconnect", "1"});
    EXPECT_TRUE(mentions(live.out, {"http://me@127.0.0.1", R"("frame": 39)"})) << live.err;
    EXPECT_TRUE(fails_with(live, 1, {"trying to get it back", "did not come back within 1 s"}));
    EXPECT_EQ((live.out + live.err).find("secret"), std::string::npos);
    EXPECT_TRUE(mentions(run_test({server.url() + "/clip"}).err, {"Finished 20 frames"}));
}

TEST_F(Video, AClipThatAPhoneHasTurnedComesOutUpright) {
    // The track's matrix follows 40 bytes of other fields. This one is a quarter turn clockwise.
    std::string bytes = read_file(clip);
    const size_t matrix = bytes.find("tkhd") + 4 + 40;
    bytes[matrix + 1] = bytes[matrix + 17] = 0;
    bytes[matrix + 5] = 1;
    bytes[matrix + 12] = bytes[matrix + 13] = '\xff';
    write_file(clip, bytes);
    const Outcome outcome = run_test({clip, "--json"});
    EXPECT_TRUE(mentions(outcome.out.substr(0, outcome.out.find('\n')), {"[24, 0, 8, 8]"}));
}

TEST_F(Video, AVaryingRateLosesNoFrame) {
    const std::string varying = scratch.path("varying.mkv");
    ffmpeg(
        "-framerate 10 -i %d.png -vf 'settb=1/1000,setpts=if(lt(N\\,15)\\,100*N\\,1500+7*(N-15))' "
        "-enc_time_base 1/1000 -c:v png",
        varying);
    const std::vector<Frame> frames = frames_of(varying);
    ASSERT_EQ(frames.size(), 20);
    EXPECT_EQ(frames[19].seconds, 1.528);
}

TEST_F(Video, TheDrawingKeepsTheRateAndTheShapeOfPixels) {
    ffmpeg("-framerate 30000/1001 -i %d.png -vf setsar=2 -c:v png", scratch.path("wide.mov"));
    ASSERT_EQ(run_test({scratch.path("wide.mov"), "--draw", drawn}).status, 0);
    const VideoFormat format = VideoReader(drawn).format();
    EXPECT_NEAR(format.rate, 30000.0 / 1001, 1e-4);
    EXPECT_EQ(format.pixel_width, 2);
    EXPECT_EQ(frames_of(drawn).size(), 20);
}

TEST_F(Video, OddSidesKeepTheirPixels) {
    const TestImage image = noise_image({3, 11, 13});
    scratch.write("odd.png", png_bytes(image));
    ffmpeg("-i odd.png -c:v png", scratch.path("odd.mov"));
    EXPECT_EQ(frames_of(scratch.path("odd.mov")).at(0).pixels, image.pixels);
    EXPECT_EQ(run_test({scratch.path("odd.mov"), "--draw", drawn}).status, 0);
    EXPECT_EQ(frames_of(drawn).at(0).shape, (Shape{3, 12, 14}));
}

TEST_F(Video, CtrlCLeavesAPlayableFile) {
    // The signal goes to the whole group, as from a terminal, long before the source's end.
    ffmpeg("-stream_loop 5000 -i " + shell_word(clip, Shell::posix) + " -c copy", "long.mov");
    const Outcome outcome = run_shell(
        fmt::format("cd {} || exit; setsid {} > found & until [ -s found ] || ! kill -0 $!; do "
                    "sleep 0.02; done; "
                    "kill -s INT -- -$!; wait $!",
                    scratch.folder(),
                    net_command({"test", cfg, weights, "long.mov", "--json", "--draw", drawn})));
    EXPECT_TRUE(mentions(outcome.err, {"Stopped after"}));
    const std::string found = read_file(scratch.path("found"));
    EXPECT_EQ(frames_of(drawn).size(), std::count(found.begin(), found.end(), '\n'));
}

TEST_F(Video, DarknetsDemoLineWorks) {
    const std::string data = scratch.write("spots.data", "names=" + names);
    const Outcome outcome = run_net({"detector", "demo", data, cfg, weights, clip, "-dont_show",
                                     "-ext_output", "-out_filename", drawn});
    EXPECT_TRUE(mentions(outcome.out, {"Objects:", "red: 98%", "left_x:   24"})) << outcome.err;
    EXPECT_EQ(frames_of(drawn).size(), 20);
}

TEST_F(Video, FaultsAreNamedAndNothingIsLost) {
    const std::string before = read_file(clip);
    EXPECT_TRUE(fails_with(run_test({clip, "--draw", clip}), 1, {"would replace"}));
    EXPECT_EQ(read_file(clip), before);
    EXPECT_TRUE(
        fails_with(run_test({clip, "--draw", scratch.path("a.png")}), 1, {"such as out.mp4"}));
    EXPECT_TRUE(fails_with(run_test({scratch.path("none.mp4")}), 1, {"no such file"}));
    scratch.write("out.mp4", "earlier");
    EXPECT_TRUE(
        fails_with(run_test({scratch.write("text.mp4", "hello"), "--draw", drawn, "--force"}), 1,
                   {"cannot read", "text.mp4"}));
    EXPECT_EQ(read_file(drawn), "earlier");
    EXPECT_TRUE(fails_with(run_test({scratch.write("out.mov", before), "--draw", scratch.folder()}),
                           1, {"would replace", "out.mp4"}));
    ffmpeg("-f lavfi -i anullsrc -t 0.1", scratch.path("sound.mp4"));
    EXPECT_TRUE(fails_with(run_test({scratch.path("sound.mp4")}), 1, {"it has no video"}));
    const Outcome cut = run_test({scratch.write("cut.mov", before.substr(0, before.size() - 300))});
    EXPECT_TRUE(mentions(cut.out, {"frame 10 "}));
    EXPECT_TRUE(mentions(cut.err, {"cut.mov"}));
}

TEST_F(Video, OnlyADrawnVideoIsReplaced) {
    for (const char* name : {"a.mp4", "a.mov", "a.mkv", "a.avi", "a.ts"}) {
        const std::string out = scratch.path(name);
        ffmpeg("-i 0.png", out);
        const std::string own = read_file(out);
        EXPECT_TRUE(fails_with(run_test({clip, "--draw", out}), 1, {out, "--force"}));
        EXPECT_TRUE(read_file(out) == own);
        EXPECT_EQ(run_test({clip, "--draw", out, "--force"}).status, 0);
        EXPECT_EQ(run_test({clip, "--draw", out}).status, 0) << name;
    }
}

TEST_F(Video, AFailedDrawingLeavesTheOldOneWithItsPermissions) {
    if (is_under_qemu()) {
        GTEST_SKIP() << "ffmpeg would not inherit the ignored signal";
    }
    const std::string mode = is_windows ? "600" : "400";  // Windows replaces no read-only file
    ASSERT_EQ(run_test({clip, "--draw", drawn}).status, 0);
    set_mode(drawn, mode);
    const std::string before = read_file(drawn);
    const std::vector<std::string> files = list_names(scratch.folder());
    const std::string command = net_command({"test", cfg, weights, clip, "--draw", drawn});
    EXPECT_TRUE(mentions(run_shell("(trap '' XFSZ; ulimit -f 1; " + command + ") 2>&1 | cat").out,
                         {"cannot write " + drawn}));
    EXPECT_TRUE(read_file(drawn) == before);
    EXPECT_EQ(list_names(scratch.folder()), files);
    ASSERT_EQ(run_shell(command).status, 0);
    EXPECT_TRUE(has_mode(drawn, mode));
}

TEST_F(SpotFinder, WithoutFfmpegTheErrorSaysHowToInstallIt) {
    if (is_under_qemu()) {
        GTEST_SKIP() << "a program that cannot be started would seem to start";
    }
    const std::string command = net_command({"test", cfg, weights, scratch.write("a.mp4", "")});
    EXPECT_TRUE(fails_with(run_shell("PATH=/nowhere WINEPATH= " + command), 1,
                           {"Install it with", " install ffmpeg"}));
}

}  // namespace
}  // namespace dusknet
