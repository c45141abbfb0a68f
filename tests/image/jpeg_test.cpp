#include "support/image_files.h"

namespace dusknet {
namespace {

const std::string end_of_jpeg = "\xff\xd9";
const std::string start_of_scan = "\xff\xda";

/// Every way to code the same coefficients.
std::vector<JpegOptions> jpeg_codings() {
    std::vector<JpegOptions> codings;
    for (const bool arithmetic : {false, true}) {
        for (const int restart_interval : {0, 2}) {
            codings.push_back({false, arithmetic, false, restart_interval});
            codings.push_back({true, arithmetic, false, restart_interval});
            codings.push_back({false, arithmetic, true, restart_interval});
        }
    }
    return codings;
}

std::string coding_name(const JpegOptions& coding) {
    return std::string(coding.arithmetic ? "arithmetic" : "Huffman") +
           (coding.progressive ? ", progressive" : "") +
           (coding.scan_per_channel ? ", a scan per channel" : "") +
           (coding.restart_interval > 0 ? ", restarts" : "");
}

class Jpeg : public testing::Test {
protected:
    const TestImage original = wavy_image({3, 75, 90}, 20);
    const TestImage expected = decoded_bytes(jpeg_bytes(original), 3);
};

TEST_F(Jpeg, EveryCodingGivesTheSamePixels) {
    const TestImage smooth = wavy_image({3, 75, 90}, 0);
    const TestImage found = decoded_bytes(jpeg_bytes(smooth), 3);
    EXPECT_TRUE(all_close(Floats(found.pixels.begin(), found.pixels.end()),
                          Floats(smooth.pixels.begin(), smooth.pixels.end()), 0.02));  // 4 levels
    for (const JpegOptions& coding : jpeg_codings()) {
        EXPECT_EQ(decoded_bytes(jpeg_bytes(original, coding), 3), expected) << coding_name(coding);
    }
}

TEST_F(Jpeg, StrayBytesBeforeARestartMarkerAreSkipped) {
    for (const std::string& stray :
         {std::string(3, '\0'), std::string(40, 'x'), std::string("ab\xff\xe3z")}) {
        for (const bool progressive : {false, true}) {
            std::string bytes =
                jpeg_bytes(original, {.progressive = progressive, .restart_interval = 2});
            bytes.insert(bytes.find("\xff\xd3", bytes.find(start_of_scan)), stray);
            EXPECT_EQ(decoded_bytes(bytes, 3), expected) << stray;
        }
    }
}

TEST_F(Jpeg, JunkAroundTheEndMarkerIsIgnored) {
    for (const JpegOptions& coding : jpeg_codings()) {
        std::string bytes = jpeg_bytes(original, coding);
        EXPECT_EQ(decoded_bytes(bytes + "a video", 3), expected) << coding_name(coding);
        bytes.insert(bytes.size() - 2, std::string(4, '\0') + "junk\xff\x31junk");
        EXPECT_EQ(decoded_bytes(bytes, 3), expected) << coding_name(coding);
    }
}

TEST_F(Jpeg, AWholeScanNeedsNoEndMarker) {
    const std::string bytes = jpeg_bytes(original);
    EXPECT_EQ(decoded_bytes(bytes.substr(0, bytes.size() - 2), 3), expected);
}

TEST_F(Jpeg, AWebcamFrameHasTheStandardHuffmanTables) {
    std::string bytes = jpeg_bytes(original);
    const size_t tables = bytes.find("\xff\xc4");
    ASSERT_LT(tables, bytes.find(start_of_scan));
    bytes.erase(tables, bytes.find(start_of_scan) - tables);
    EXPECT_EQ(decoded_bytes(bytes, 3), expected);
}

TEST_F(Jpeg, InksAndGreyBecomeTheWantedChannels) {
    const TestImage inks{{4, 1, 1}, {250, 125, 60, 204}};  // 255 is no ink
    for (const bool ycck : {false, true}) {
        const auto pixel = decoded_bytes(jpeg_bytes(inks, {.ycck = ycck}), 4).pixels;
        EXPECT_TRUE(all_close(Floats(pixel.begin(), pixel.end()), Floats{200, 100, 48, 255}, 0.01));
    }
    const std::string grey = jpeg_bytes({{1, 1, 1}, {64}});
    EXPECT_EQ(decoded_bytes(grey, 2), (TestImage{{2, 1, 1}, {64, 255}}));
    EXPECT_EQ(decoded_bytes(grey, 3), (TestImage{{3, 1, 1}, {64, 64, 64}}));
    EXPECT_EQ(decoded_bytes(jpeg_bytes({{3, 1, 1}, {200, 100, 50}}), 1).pixels[0], 124);
}

TEST_F(Jpeg, AMissingScanIsCutOff) {
    for (const JpegOptions& coding : jpeg_codings()) {
        const std::string bytes = jpeg_bytes(original, coding);
        for (const size_t scan : {bytes.find(start_of_scan), bytes.rfind(start_of_scan)}) {
            const size_t data = scan + 2 + bytes[scan + 3];  // after the scan's header
            for (const size_t size : {scan, data}) {
                EXPECT_TRUE(mentions(decoding_error(bytes.substr(0, size)), {"cut off"}))
                    << coding_name(coding);
                EXPECT_TRUE(
                    mentions(decoding_error(bytes.substr(0, size) + end_of_jpeg), {"cut off"}))
                    << coding_name(coding) << " at " << size;
            }
        }
    }
}

TEST_F(Jpeg, AShortScanIsCutOffEvenWithAnEndMarker) {
    for (const JpegOptions& coding : jpeg_codings()) {
        const std::string bytes = jpeg_bytes(original, coding);
        // An arithmetic coder may leave out its last bytes, so the loss of a few blocks is unseen.
        const size_t end = bytes.size() - (coding.arithmetic ? bytes.size() / 10 : 3);
        for (const Index part : {1, 2, 3, 4, 5, 6, 7, 8}) {
            const std::string cut = bytes.substr(0, end * part / 8);
            EXPECT_TRUE(mentions(decoding_error(cut), {"is JPEG", "cut off"}))
                << coding_name(coding);
            EXPECT_TRUE(mentions(decoding_error(cut + end_of_jpeg), {"is JPEG", "cut off"}))
                << coding_name(coding) << " at " << cut.size();
        }
    }
}

TEST_F(Jpeg, ALostRestartIntervalIsNotMadeUp) {
    for (const bool arithmetic : {false, true}) {
        std::string bytes = jpeg_bytes(original, {.arithmetic = arithmetic, .restart_interval = 2});
        const size_t second = bytes.find("\xff\xd1", bytes.find(start_of_scan));
        EXPECT_TRUE(mentions(decoding_error(bytes.substr(0, second) + end_of_jpeg), {"cut off"}));
        bytes.erase(second, bytes.find("\xff\xd2", second) - second);
        EXPECT_TRUE(mentions(decoding_error(bytes), {"cut off"}));
    }
}

TEST_F(Jpeg, ArithmeticDataMayEndLongBeforeAFlatImageDoes) {
    TestImage image = noise_image({3, 800, 400});
    std::fill(image.pixels.begin() + image.shape.size() / 20, image.pixels.end(), 128);
    const TestImage huffman = decoded_bytes(jpeg_bytes(image), 3);
    for (const bool progressive : {false, true}) {
        EXPECT_EQ(
            decoded_bytes(jpeg_bytes(image, {.progressive = progressive, .arithmetic = true}), 3),
            huffman);
    }
}

TEST_F(Jpeg, TwelveBitsAreNamed) {
    std::string bytes = jpeg_bytes(original);
    bytes[bytes.find("\xff\xc0") + 4] = 12;
    EXPECT_TRUE(
        mentions(decoding_error(bytes), {"JPEG with samples of other than 8 bits", "convert"}));
}

}  // namespace
}  // namespace dusknet
