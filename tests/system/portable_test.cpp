// What must hold on every system, and is done differently on some.

#include <zlib.h>

#include <atomic>
#include <numeric>

#include "base/checksum.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/run_files.h"
#include "base/system/file_lock.h"
#include "base/system/process.h"
#include "base/text.h"
#include "base/unicode.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

TEST(Portable, ChecksumsAreZlibs) {
    const std::string bytes = bytes_of_values(random_floats(100, 1));
    const auto by_zlib = [](std::string_view some) {
        return crc32_z(0, reinterpret_cast<const Bytef*>(some.data()), some.size());
    };
    for (size_t cut = 0; cut <= bytes.size(); ++cut) {
        const std::string first = bytes.substr(0, cut);
        const std::string rest = bytes.substr(cut);
        ASSERT_EQ(checksum(first), by_zlib(first));
        ASSERT_EQ(checksum(rest, checksum(first)), by_zlib(bytes));
        ASSERT_EQ(joined_checksum(checksum(first), checksum(rest), std::ssize(rest)),
                  by_zlib(bytes));
    }
}

TEST(Portable, Utf8EndsAtTheFirstBadCharacter) {
    for (const std::string good : {"\x7f", "\xc2\x80", "\xdf\xbf", "\xe0\xa0\x80", "\xed\x9f\xbf",
                                   "\xee\x80\x80", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"}) {
        EXPECT_EQ(valid_utf8_length(good + good), 2 * std::ssize(good));
        EXPECT_EQ(valid_utf8_length(good + good.substr(0, good.size() - 1)), std::ssize(good));
    }
    for (const std::string bad :
         {"\x80", "\xc1\xbf", "\xc2\xc0", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xe1\x80\x7f",
          "\xf0\x8f\xbf\xbf", "\xf1\x80\x80\xc0", "\xf4\x90\x80\x80", "\xf5\x80\x80\x80"}) {
        EXPECT_EQ(valid_utf8_length("a" + bad + "bcd"), 1) << excerpt(bad);
    }
}

TEST(Portable, WordsAreQuotedForEitherShell) {
    const std::vector<std::string> words{"a.cfg", "", "it's", R"(C:\a\b)", R"(a b\)", R"(\"x")"};
    EXPECT_EQ(shell_line(words, Shell::posix), R"(a.cfg '' 'it'\''s' 'C:\a\b' 'a b\' '\"x"')");
    EXPECT_EQ(shell_line(words, Shell::windows), R"(a.cfg "" "it's" C:\a\b "a b\\" "\\\"x\"")");
}

TEST(Portable, APathMayBeLongAndInAnyAlphabet) {
    const Scratch scratch;
    std::string folder = real_path(scratch.folder());
    for (int depth = 0; depth < 12; ++depth) {
        folder += "/données 数据 данные 🐈 and more letters";
    }
    const std::string file = folder + "/é.txt";
    prepare_output_folder(folder);
    write_file(file, "first");
    write_file(file, "second\r\n\x1a");
    EXPECT_EQ(read_file(file), "second\r\n\x1a");
    EXPECT_EQ(read_gzipped_or_plain(file, 6), "second");
    EXPECT_EQ(list_files(real_path(scratch.folder())), std::vector{file});
    EXPECT_EQ(real_path(file), file);
    EXPECT_EQ(path_from(folder + "/new", file), "../é.txt");
    const FileLock lock(file + ".lock");
    EXPECT_TRUE(lock.is_held());
    EXPECT_FALSE(FileLock(file + ".lock").is_held());
}

TEST(Portable, ACommandTakesSuchPathsToo) {
    const Scratch scratch;
    const std::string folder =
        scratch.path("数据 é/" + std::string(150, 'a') + '/' + std::string(150, 'b'));
    const Outcome trained =
        run_net({"train", "cfg/mnist-mlp.cfg", "--set", "max_batches=2", "--out", folder});
    ASSERT_EQ(trained.status, 0) << trained.err;
    write_file(folder + "/七.png", read_file("data/mnist-5k/examples/7.png"));
    const Outcome tested = run_net({"test", folder + "/mnist-mlp.safetensors", folder + "/七.png"});
    EXPECT_TRUE(mentions(tested.out, {folder + "/七.png\n"})) << tested.err;
}

TEST(Portable, AThreadsObjectsAreWholeWhenTheyAreDestroyed) {
    static std::atomic<Index> sum;
    struct Counted {
        std::array<Index, 8> values;

        ~Counted() {
            sum += std::accumulate(values.begin(), values.end(), Index{0});
        }
    };
    sum = 0;
    std::thread([] {
        thread_local Counted counted;
        counted.values.fill(1);
    }).join();
    EXPECT_EQ(sum, 8);
}

TEST(Portable, ARunThatCannotBeSetAsideStaysWhole) {
    const Scratch scratch;
    const RunFiles run{scratch.path("a")};
    for (const std::string& path : {run.names(), run.state(), run.log(), run.model()}) {
        write_file(path, path);
    }
    scratch.write("previous/a_log.csv/in the way", "");
    const std::vector<std::string> before = list_files(scratch.folder());
    EXPECT_TRUE(mentions(error_of([&] { run.set_aside(); }), {"cannot move", "a_log.csv"}));
    EXPECT_EQ(list_files(scratch.folder()), before);
}

TEST(Portable, VariablesAreUtf8) {
    set_variable("DUSKNET_TEST_WORD", "数据");
    EXPECT_EQ(find_variable("DUSKNET_TEST_WORD"), "数据");
    set_variable("DUSKNET_TEST_WORD", std::nullopt);
    EXPECT_EQ(find_variable("DUSKNET_TEST_WORD"), std::nullopt);
}

}  // namespace
}  // namespace dusknet
