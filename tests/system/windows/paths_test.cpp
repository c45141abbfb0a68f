// Drives, backslashes and servers, and files that are in use.

#include <future>

#include "base/files.h"
#include "base/output_files.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

std::string with_backslashes(std::string path) {
    std::ranges::replace(path, '/', '\\');
    return path;
}

TEST(WindowsPaths, ComeApartAtEitherSlash) {
    EXPECT_EQ(folder_of(R"(C:\data\cats/1.jpg)"), "C:/data/cats");
    EXPECT_EQ(folder_of(R"(C:\1.jpg)"), "C:/");
    EXPECT_EQ(file_name_of(R"(C:\data\1.jpg)"), "1.jpg");
    EXPECT_EQ(path_in("data", R"(D:\cats)"), "D:/cats");
    EXPECT_EQ(path_in(R"(C:\data)", R"(\\server\share)"), "//server/share");
    EXPECT_EQ(tidy_path(R"(\\server\share\a\..\b)"), "//server/share/b");
    EXPECT_TRUE(has_root("C:secret") && has_root(R"(\secret)"));
}

TEST(WindowsPaths, AnotherDriveIsReachedByItsFullPath) {
    EXPECT_EQ(path_from(R"(Q:\runs)", R"(Q:\data\cats)"), "../data/cats");
    EXPECT_EQ(path_from(R"(Q:\runs)", R"(R:\data\cats)"), "R:/data/cats");
}

TEST(WindowsPaths, ARunTakesDrivesBackslashesAndWildcards) {
    const Scratch scratch;
    for (const char* name : {"train/a/1.png", "train/b/2.png", "valid/a/3.png", "valid/b/4.png"}) {
        scratch.write("set/" + std::string(name),
                      read_file(path_in("data/mnist-5k/examples", file_name_of(name))));
    }
    const std::string cfg = scratch.write_cfg(
        "a.cfg", "[net] width=8 height=8 channels=1 epochs=1 [connected] output=2 [softmax]");
    const std::string top = with_backslashes(real_path(scratch.folder()));
    ASSERT_EQ(top.substr(1, 2), R"(:\)");
    const Outcome trained =
        run_net({"train", cfg, "--data", top + R"(\set\)", "--out", top + R"(\out)"});
    ASSERT_EQ(trained.status, 0) << trained.err;
    EXPECT_EQ(read_file(scratch.path("out/a.names")), "a\nb\n");
    const Outcome scored =
        run_net({"valid", top + R"(\out\a.cfg)", top + R"(\out\a_final.weights)", "--json"});
    EXPECT_EQ(json_field(scored.out, "images"), 2) << scored.err;
    const Outcome tested =
        run_net({"test", top + R"(\out\a.safetensors)", top + R"(\set\valid\a\*.png)"});
    EXPECT_TRUE(mentions(tested.out, {"3.png"})) << tested.err;
}

TEST(WindowsFiles, ASaveWaitsForAReaderOrLeavesTheOldFile) {
    const Scratch scratch;
    const std::string path = scratch.write("a.txt", "old");
    CFile reader = open_file(path, "rb");
    EXPECT_TRUE(mentions(error_of([&] { write_file(path, "new"); }), {"cannot write", "a.txt"}));
    EXPECT_EQ(read_file(path), "old");
    EXPECT_EQ(list_names(scratch.folder()), std::vector<std::string>{"a.txt"});

    std::future<void> saving = std::async(std::launch::async, [&] { write_file(path, "new"); });
    saving.wait_for(std::chrono::milliseconds(50));
    reader.reset();
    saving.get();
    EXPECT_EQ(read_file(path), "new");
}

TEST(WindowsFiles, ARunGoesOnWhileItsLogIsOpenElsewhere) {
    const Scratch scratch;
    std::vector<std::string> words{"train", "cfg/mnist-mlp.cfg", "--out", scratch.folder(),
                                   "--set", "max_batches=2"};
    ASSERT_EQ(run_net(words).status, 0);
    const CFile spreadsheet = open_file(scratch.path("mnist-mlp_log.csv"), "rb");
    words.insert(words.end(), {"--resume", "--set", "max_batches=4"});
    const Outcome resumed = run_net(words);
    EXPECT_EQ(resumed.status, 0);
    EXPECT_TRUE(mentions(resumed.err, {"warning: the log", "another program has it open"}));
}

}  // namespace
}  // namespace dusknet
