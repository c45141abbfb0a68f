// Decoding without enough memory, or without libheif.

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <future>

#include "base/files.h"
#include "image/decoding_memory.h"
#include "support/image_files.h"

namespace dusknet {
namespace {

/// While it lives, the process can map only so much more memory.
class AddressSpaceLimit {
public:
    explicit AddressSpaceLimit(Index more_bytes) {
        getrlimit(RLIMIT_AS, &before_);
        Index pages = 0;
        std::ifstream("/proc/self/statm") >> pages;
        rlimit limit = before_;
        limit.rlim_cur = pages * getpagesize() + more_bytes;
        setrlimit(RLIMIT_AS, &limit);
        getrlimit(RLIMIT_AS, &limit);
        holds_ = limit.rlim_cur != before_.rlim_cur;
    }

    ~AddressSpaceLimit() {
        setrlimit(RLIMIT_AS, &before_);
    }

    /// Emulators ignore it.
    bool holds() const {
        return holds_;
    }

private:
    rlimit before_{};
    bool holds_ = false;
};

TEST(ImageMemory, AnImageTooLargeForItIsNotCalledDamaged) {
    const Scratch scratch;
    std::string jpeg = jpeg_bytes(noise_image({3, 8, 8}));
    jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, "\x3c\x01\x3c\x01");  // 236 megapixels
    const std::string path = scratch.write("huge.jpg", jpeg);
    const AddressSpaceLimit limit(Index{300} << 20);
    if (!limit.holds()) {
        GTEST_SKIP() << "memory cannot be limited here";
    }
    EXPECT_THROW(load_image(path, 3), OutOfMemory);
    EXPECT_TRUE(mentions(error_of([&] { load_image(path, 3); }), {"out of memory", "huge.jpg"}));
}

TEST(ImageMemory, HugeImagesTakeTurns) {
    using namespace std::chrono_literals;
    const auto claim_elsewhere = [](Index bytes) {
        return std::async(std::launch::async, [bytes] {
            const DecodingTurn turn;
            return DecodingTurn::claim(bytes);
        });
    };
    const AddressSpaceLimit limit(Index{1} << 30);
    if (!limit.holds()) {
        GTEST_SKIP() << "memory cannot be limited here";
    }
    constexpr Index huge = Index{300} << 20;  // two are more than half of the limit
    std::future<bool> second;
    {
        const DecodingTurn turn;
        {
            const DecodingTurn inner;
            ASSERT_TRUE(DecodingTurn::claim(huge));
        }
        EXPECT_TRUE(claim_elsewhere(huge / 30).get());
        second = claim_elsewhere(huge);
        EXPECT_EQ(second.wait_for(50ms), std::future_status::timeout);
    }
    EXPECT_TRUE(second.get());
    EXPECT_FALSE(claim_elsewhere(4 * huge).get());
}

TEST(HeifLibrary, IfItCannotBeLoadedTheErrorSaysHowToInstallIt) {
    const Scratch scratch;
    scratch.write("libheif.so.1", "not a library");
    for (const char* name : {"train/a/a.heic", "train/b/b.heic"}) {
        scratch.write(name, read_file("tests/fixtures/heif/turned.heic"));
    }
    const std::string cfg = scratch.write_cfg(
        "a.cfg", "[net] width=8 height=8 channels=3 epochs=1 [connected] output=2 [softmax]");
    const Outcome outcome = run_shell(
        "LD_LIBRARY_PATH=" + scratch.folder() + " " +
        net_command({"train", cfg, "--data", scratch.folder(), "--out", scratch.path("out")}));
    if (outcome.status == 0) {
        GTEST_SKIP() << "the program's own search path comes first";
    }
    EXPECT_TRUE(mentions(outcome.err, {"a.heic is HEIC, which needs libheif", "apt install"}));
}

}  // namespace
}  // namespace dusknet
