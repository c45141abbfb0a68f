// A video's frames must have the colours that a player shows.

#include <fmt/format.h>

#include "image/video/video_reader.h"
#include "support/deep_files.h"

namespace dusknet {
namespace {

struct VideoColours : testing::Test {
    Scratch scratch;

    void SetUp() override {
        if (run_shell("command -v ffmpeg").status != 0) {
            GTEST_SKIP() << "ffmpeg is not installed";
        }
    }

    /// Of a video that is made from a picture without loss.
    Frame first_frame(const std::string& picture, const std::string& options,
                      const LevelRanges& levels = {}) const {
        const std::string clip = scratch.path("clip.mkv");
        const Outcome made = run_shell(fmt::format("ffmpeg -v error -y -i {} {} -c:v ffv1 {}",
                                                   scratch.write("a.pnm", picture), options, clip));
        EXPECT_EQ(made.status, 0) << made.err;
        VideoReader video(clip, levels);
        std::optional<Frame> frame;
        while (!frame && !video.has_ended()) {
            frame = video.next();
        }
        return frame.value();
    }

    void expect_colour(const std::array<int, 3>& stored, const std::string& options,
                       const std::array<int, 3>& shown) const {
        std::string picture = "P6 16 16 65535\n";
        for (Index i = 0; i < 768; ++i) {
            picture += big_endian_bytes(stored[i % 3], 2);
        }
        const Frame frame = first_frame(picture, options);
        for (Index c = 0; c < 3; ++c) {
            constexpr int rounding_in_ycbcr = 4;
            EXPECT_NEAR(frame.pixels[c], shown[c], rounding_in_ycbcr) << options;
        }
    }
};

std::string tagged(const std::string& matrix, const std::string& range, const std::string& format) {
    return fmt::format(
        "-vf scale=out_color_matrix={}:out_range={} -pix_fmt {} -colorspace {} -color_range {}",
        matrix, range, format, matrix == "bt2020" ? "bt2020nc" : matrix, range);
}

TEST_F(VideoColours, TheMatrixAndRangeAreThoseOfTheFile) {
    for (const std::string& options :
         {tagged("bt709", "tv", "yuv420p"), tagged("bt709", "pc", "yuv420p"),
          tagged("smpte170m", "tv", "yuv420p"), tagged("bt709", "tv", "yuv420p10le")}) {
        expect_colour({160 * 257, 40 * 257, 30 * 257}, options, {160, 40, 30});
    }
}

TEST_F(VideoColours, HdrIsMappedToOrdinaryColours) {
    const std::string wide =
        tagged("bt2020", "tv", "yuv420p10le") + " -color_primaries bt2020 -color_trc ";
    // The same red in each coding, and then the white of paper and a highlight of 1,000 cd/m2.
    expect_colour({27'841, 17'694, 13'001}, wide + "smpte2084", {160, 40, 30});
    expect_colour({30'431, 14'176, 9'139}, wide + "arib-std-b67", {160, 40, 30});
    expect_colour({34'142, 15'905, 10'254}, wide + "bt2020-10", {160, 40, 30});
    expect_colour({49'151, 49'151, 49'151}, wide + "arib-std-b67", {244, 244, 244});
    expect_colour({49'271, 49'271, 49'271}, wide + "smpte2084", {254, 254, 254});
}

TEST_F(VideoColours, DeepGreyKeepsAllItsBits) {
    DeepImage image{{1, 16, 16}, Floats(256, 7540)};
    image.levels[1] = 7541;
    const Frame frame = first_frame(deep_pnm_bytes(image), "-pix_fmt gray16le", {{7500, 7700}});
    ASSERT_TRUE(frame.input().is_deep);
    EXPECT_EQ(frame.deep_grey[0], 0.2F);
    EXPECT_EQ(frame.deep_grey[1], 0.205F);
    EXPECT_EQ(frame.pixels[0], 51);
    EXPECT_EQ(first_frame(deep_pnm_bytes(image), "-pix_fmt gray16le").pixels[0], 29);
    EXPECT_FALSE(
        first_frame(deep_pnm_bytes(image), "-pix_fmt gray", {{7500, 7700}}).input().is_deep);
}

}  // namespace
}  // namespace dusknet
