// HEIC and AVIF. Upright, each fixture is 96 wide and 64 high: red above, and blue below.

#include "base/files.h"
#include "support/image_files.h"

namespace dusknet {
namespace {

struct Heif : testing::TestWithParam<std::string> {
    const std::string bytes = read_file("tests/fixtures/heif/" + GetParam());

    void SetUp() override {
        if (const std::string error = decoding_error(bytes);
            mentions(error, {"sudo apt install"})) {
            GTEST_SKIP() << error;
        }
    }
};

TEST_P(Heif, IsUprightInItsOwnColours) {
    const TestImage image = decoded_bytes(bytes, 4);
    ASSERT_EQ(image.shape, (Shape{4, 64, 96}));
    const int alpha = GetParam() == "alpha.heic" ? 100 : 255;
    for (const auto& [y, colour] :
         {std::pair{8, std::array{160, 40, 30, 255}}, {56, {30, 60, 200, alpha}}}) {
        for (Index c = 0; c < 4; ++c) {
            constexpr int lossy_coding = 6;
            EXPECT_NEAR(image.pixels[offset_of(image.shape, {0, y, 8}) + c], colour[c],
                        lossy_coding);
        }
    }
}

TEST_P(Heif, ACutFileIsRefused) {
    for (const size_t size : {size_t{40}, bytes.size() / 2, bytes.size() - 10}) {
        const std::string cut = bytes.substr(0, size);
        if (const std::string error = decoding_error(cut); error == "no error") {
            EXPECT_EQ(decoded_bytes(cut, 4), decoded_bytes(bytes, 4)) << size;  // only EXIF is lost
        } else {
            EXPECT_TRUE(mentions(error, {"cut off or damaged"}));
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Fixtures, Heif,
                         testing::Values("turned.heic", "turned.avif", "alpha.heic", "10-bit.heic",
                                         "pq.heic"));

}  // namespace
}  // namespace dusknet
