// Tests on public data that is too large to bundle. They are skipped unless DUSKNET_TEST_DATA names
// a folder that has it; docs/development.md lists the files.

#include <stb_image.h>

#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "image/image.h"
#include "support/box_sets.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

std::string outside_folder() {
    const char* named = std::getenv("DUSKNET_TEST_DATA");
    return named != nullptr ? named : "";
}

struct OutsideData : testing::Test {
    std::string folder = outside_folder();

    void SetUp() override {
        if (!is_folder(folder + "/mnist") || !is_folder(folder + "/models")) {
            GTEST_SKIP() << "DUSKNET_TEST_DATA does not name a folder with mnist/ and models/";
        }
    }
};

TEST_F(OutsideData, ADarknetModelScoresAsItDoesInPyTorch) {
    const Outcome outcome =
        run_net({"valid", folder + "/models/mnist-lenet.cfg",
                 folder + "/models/mnist-lenet.weights", "--data", folder + "/mnist", "--json"});
    EXPECT_NEAR(json_field(outcome.out, "top1"), 0.9548, tolerance_for(1e-9)) << outcome.err;
}

struct OutsideDataAndPhoto : OutsideData {
    const std::string photo = "/usr/share/darknet/data/dog.jpg";

    void SetUp() override {
        OutsideData::SetUp();
        if (!is_file(photo)) {
            GTEST_SKIP() << "needs Debian's darknet package for its photo";
        }
    }
};

TEST_F(OutsideDataAndPhoto, YoloFastestFindsWhatDarknetFinds) {
    struct Seen {
        std::string name;
        double percent;
        Doubles box;
    };
    const std::vector<Seen> seen{
        {"car", 88, {454, 78, 230, 102}},      {"dog", 65, {122, 222, 244, 295}},
        {"bicycle", 55, {245, 187, 342, 233}}, {"cat", 55, {112, 213, 258, 304}},
        {"car", 44, {690, 116, 39, 38}},       {"car", 37, {452, 78, 151, 86}},
        {"person", 33, {63, 73, 48, 46}},      {"bicycle", 29, {80, 176, 368, 316}}};
    const std::string model = folder + "/models/yolo-fastest-1.1";
    const Outcome outcome = run_net({"test", model + ".cfg", model + ".weights", photo});
    const std::vector<std::string_view> lines = split(trim(outcome.out), '\n');
    ASSERT_EQ(lines.size(), 1 + seen.size()) << outcome.out << outcome.err;
    for (const Seen& object : seen) {
        const auto shows_it = [&](std::string_view line) {
            const bool probable = std::abs(std::atof(std::string(take_word(line)).c_str()) -
                                           object.percent) <= 100 * tolerance_for(0.01);
            return probable && take_word(line) == object.name &&
                   std::all_of(object.box.begin(), object.box.end(), [&](double pixels) {
                       take_word(line);
                       return std::abs(parse_finite(take_word(line)).value_or(NAN) - pixels) <=
                              500 * tolerance_for(1.0 / 500);
                   });
        };
        EXPECT_TRUE(std::any_of(lines.begin(), lines.end(), shows_it))
            << object.name << outcome.out;
    }
}

TEST_F(OutsideDataAndPhoto, TinyDarknetSeesWhatDarknetSees) {
    // JPEG decoders round differently, which moves these by 0.003. Darknet's is stb_image, so the
    // network is given the pixels that stb_image makes.
    int width = 0;
    int height = 0;
    const Pixels pixels(stbi_load(photo.c_str(), &width, &height, nullptr, 3), stbi_image_free);
    const Scratch scratch;
    const std::string decoded = scratch.path("dog.png");
    save_image(ImageView::interleaved({3, height, width}, pixels.get()), decoded);
    const Outcome outcome = run_net({"test", folder + "/models/tiny-darknet.cfg",
                                     folder + "/models/tiny-darknet.weights", decoded, "--json"});
    for (const auto& [name, probability] : {std::pair{"dogsled", 0.447998},
                                            {"malamute", 0.122784},
                                            {"Afghan hound", 0.059693},
                                            {"collie", 0.050339},
                                            {"Eskimo dog", 0.038743}}) {
        ASSERT_TRUE(mentions(outcome.out, {name})) << outcome.err;
        EXPECT_NEAR(json_field(outcome.out.substr(outcome.out.find(name)), "probability"),
                    probability, tolerance_for(0.001));
    }
}

/// An absolute path, which under Wine has no drive.
std::string as_the_shell_names(const std::string& folder) {
    return std::string(trim(run_shell("cd " + shell_word(folder) + " && pwd").out));
}

TEST_F(OutsideData, MnistComesFromTheFirstGoodMirror) {
    const Scratch scratch;
    const std::string good = as_the_shell_names(folder + "/mnist");
    scratch.write("bad/train-images-idx3-ubyte.gz", "<html>");
    const auto get = [&](const std::string& mirrors) {
        return run_shell("MNIST_MIRRORS=" + shell_word(mirrors) + " scripts/get_mnist.sh " +
                         shell_word(scratch.path("mnist")));
    };
    const std::string bad_mirror = "file://" + scratch.path("bad");
    EXPECT_TRUE(fails_with(get(bad_mirror), 1, {"wrong SHA-256 sum"}));
    EXPECT_TRUE(list_files(scratch.path("mnist")).empty());
    EXPECT_EQ(get(bad_mirror + " file://" + good).status, 0);
    EXPECT_EQ(list_files(scratch.path("mnist")).size(), 4);
    EXPECT_EQ(get(bad_mirror).status, 0);  // nothing is left to download
}

struct OutsideDataWithBoxes : BoxSetTest {
    std::string cells = outside_folder() + "/blood-cells";

    void SetUp() override {
        if (!is_folder(cells)) {
            GTEST_SKIP() << "DUSKNET_TEST_DATA does not name a folder with blood-cells/";
        }
    }
};

TEST_F(OutsideDataWithBoxes, TheBloodCellsLoadAsPublished) {
    const DataSet data = load_data_set(cells, spec, options);
    EXPECT_EQ(data.train->size(), 205);
    EXPECT_EQ(data.valid->size(), 87);
    EXPECT_EQ(data.names.names, (std::vector<std::string>{"Platelets", "RBC", "WBC"}));
}

TEST_F(OutsideDataWithBoxes, TheirDownloadIsCheckedAndReplacesNothing) {
    const auto shell = [&](const std::string& command) {
        return run_shell("cd " + shell_word(scratch.folder()) + " && " + command);
    };
    // The published archive has the licence beside the set's folder.
    const std::string whole = shell_word(as_the_shell_names(cells));
    ASSERT_EQ(shell("mkdir top && cp -R " + whole +
                    " top/BCCD && chmod -R u+w top && mv top/BCCD/LICENSE top && tar -czf good top"
                    " && echo >> top/BCCD/ImageSets/Main/val.txt && tar -czf bad top")
                  .status,
              0);
    const std::string target = scratch.path("data/my cells");
    const auto get = [&](const std::string& archive) {
        return run_shell("BLOOD_CELLS_URL=" + shell_word("file://" + scratch.path(archive)) +
                         " scripts/get_blood_cells.sh " + shell_word(target));
    };
    EXPECT_TRUE(fails_with(get("bad"), 1, {"SHA-256 sum"}));
    EXPECT_TRUE(std::filesystem::is_empty(scratch.path("data")));
    EXPECT_EQ(get("good").status, 0);
    EXPECT_EQ(shell("diff -r " + whole + " " + shell_word(target)).status, 0);
    EXPECT_EQ(get("bad").status, 0);  // nothing is left to download

    const std::string mine = scratch.write("data/my cells/notes.txt", "mine");
    EXPECT_TRUE(fails_with(get("good"), 1, {"holds other files"}));
    EXPECT_TRUE(is_file(mine));
}

}  // namespace
}  // namespace dusknet
