// Data sets of images: folders, Darknet's lists and CIFAR-10.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/files.h"
#include "data/batch_reader.h"
#include "data/data_set.h"
#include "data/formats/darknet_data.h"
#include "support/scratch.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

using Names = std::vector<std::string>;
using Classes = std::vector<Index>;

Classes classes_of(const Samples& samples) {
    Classes classes;
    for (Index i = 0; i < samples.size(); ++i) {
        classes.push_back(samples.targets->as<ClassLabels>()->id_of(i, 0));
    }
    return classes;
}

struct ImageSets : testing::Test {
    Scratch scratch;
    std::string warnings;
    const std::string image = read_file("data/mnist-5k/examples/7.png");

    static DataSpec network(Index outputs, const std::string& keys = "") {
        return architecture_of(
                   fmt::format(
                       "[net] width=8 height=8 channels=3 {} [connected] output={} [softmax]", keys,
                       outputs))
            .data;
    }

    void write_images(const Names& paths) const {
        for (const std::string& path : paths) {
            scratch.write(path, image + path);  // so that it is no copy of another
        }
    }

    void write_numbered(const std::string& folder, Index first, Index count) const {
        for (Index i = first; i < first + count; ++i) {
            write_images({fmt::format("{}/{}.png", folder, i)});
        }
    }

    DataSet load(const DataSpec& network, const std::string& name = "") {
        return load_data_set(scratch.path(name), network, {.warn = [&](const std::string& message) {
                                 warnings += message + '\n';
                             }});
    }

    std::string load_error(Index outputs, const std::string& name = "") {
        return error_of([&] { load(network(outputs), name); });
    }

    DataSet validate(Index outputs, const std::string& name = "") {
        const auto note = [&](const std::string& message) {
            warnings += message + '\n';
        };
        DataOptions options{.warn = note};
        options.validates_all = true;
        return load_validation_set(scratch.path(name), network(outputs), options);
    }

    std::string write_list(const std::string& labels, const Names& paths) const {
        write_images(paths);
        std::string list = "\xef\xbb\xbf";
        for (const std::string& path : paths) {
            list += fmt::format(" {}\t\r\n\r\n", path);
        }
        scratch.write("the #1 list.txt", list);
        scratch.write("labels", labels);
        scratch.write("a.data", "Train = the #1 list.txt\r\nlabels=labels");
        return "a.data";
    }
};

TEST_F(ImageSets, FoldersGiveClassesInOrderAndLitterIsIgnored) {
    const std::string odd =
        is_windows ? "écureuil 'x'" : "écureuil \"x\"";  // as a folder may be named
    write_images({"Train/" + odd + "/a.JPG", "Train/10/deep/b.jpeg", "Train/9/no extension",
                  "val/10/c.png"});
    for (const char* litter :
         {".DS_Store", "Train/9/Thumbs.db", "Train/9/._a.jpg", "Train/README.md", "Train/10/README",
          "Train/.ipynb_checkpoints/a.png"}) {
        scratch.write(litter, "litter");
    }
    const DataSet data = load(network(3));
    EXPECT_EQ(data.names.names, (Names{"9", "10", odd}));
    EXPECT_EQ(classes_of(*data.train), (Classes{1, 0, 2}));
    EXPECT_EQ(classes_of(*data.valid), (Classes{1}));
    EXPECT_EQ(warnings, "");
    EXPECT_TRUE(mentions(load_error(10), {"10 outputs", "3 classes", "output=3"}));
    write_images({"val/bird/a.png"});
    EXPECT_TRUE(mentions(load_error(4), {"\"bird\"", "none to train on"}));
}

TEST_F(ImageSets, SplitsAreFoundUnderTheNamesThatPeopleGiveThem) {
    Index number = 0;
    for (const auto& [train, valid] : {std::pair{"seg_train", "seg_test"},
                                       {"seg_train/seg_train", "seg_test/seg_test"},
                                       {"training_set", "test_set"},
                                       {"train/train", "test/test"},
                                       {"TrainSet", "Val2017"},
                                       {"archive/pets/train", "archive/pets/valid"}}) {
        const std::string root = fmt::format("{}/", number++);
        write_images({root + train + "/cat/a.png", root + train + "/dog/a.png",
                      root + valid + "/dog/b.png"});
        scratch.write(root + "__MACOSX/train/cat/._a.png", "litter");
        const DataSet data = load(network(2), root);
        EXPECT_EQ(data.names.names, (Names{"cat", "dog"})) << train;
        EXPECT_EQ(data.train->source, scratch.path(root + train));
        EXPECT_EQ(data.valid->source, scratch.path(root + valid));
        EXPECT_EQ(classes_of(*data.valid), (Classes{1}));
    }
    EXPECT_EQ(warnings, "");
}

TEST_F(ImageSets, AnExtraTopFolderChangesNothing) {
    write_numbered("zip/pets/cat", 0, 30);
    write_numbered("zip/pets/dog", 0, 30);
    const DataSet outer = load(network(2), "zip");
    const DataSet inner = load(network(2), "zip/pets");
    EXPECT_EQ(outer.names.names, (Names{"cat", "dog"}));
    EXPECT_EQ(classes_of(*outer.train), classes_of(*inner.train));
    EXPECT_EQ(outer.valid->file_of(0), inner.valid->file_of(0));
}

TEST_F(ImageSets, TwoReadingsAreAnErrorThatGivesBoth) {
    write_images({"a/2019/cat/a.png", "a/2019/dog/a.png", "a/2020/cat/a.png", "a/2020/dog/a.png"});
    EXPECT_TRUE(mentions(load_error(2, "a"), {"--data " + scratch.path("a/2019"),
                                              "--data " + scratch.path("a/2020"), "names=FILE"}));
    EXPECT_EQ(load_data_set(scratch.path("a"), network(2), {.names = {"n", {"2019", "2020"}}})
                  .names.of(1),
              "2020");
    write_images({"b/train_big/cat/a.png", "b/train_big/dog/a.png", "b/train_small/cat/a.png"});
    EXPECT_TRUE(mentions(load_error(2, "b"), {"b/train_big", "b/train_small"}));
}

TEST_F(ImageSets, WhatIsLeftOutIsNamed) {
    for (const std::string unlabelled :
         {"test/1.png", "test/images/1.png", "seg_pred/seg_pred/1.png"}) {
        const std::string root = fmt::format("{}/", unlabelled.size());
        write_images({root + "train/cat/a.png", root + "train/dog/a.png", root + unlabelled});
        scratch.write(root + "train/bird/notes.txt", "none yet");
        warnings.clear();
        EXPECT_EQ(load(network(2), root).names.names, (Names{"cat", "dog"}));
        EXPECT_TRUE(mentions(warnings, {"train/bird, which has no images",
                                        unlabelled.substr(0, unlabelled.find('/')) +
                                            ", whose images are not in class folders"}));
    }
    write_images({"flat/cat/a.png", "flat/dog/a.png", "flat/test/1.png"});
    EXPECT_EQ(load(network(2), "flat").names.names, (Names{"cat", "dog"}));
    EXPECT_TRUE(mentions(warnings, {"left out " + scratch.path("flat/test")}));
}

TEST_F(ImageSets, SplitsAreNeverClassesButClassesMaySoundLikeThem) {
    write_images({"a/train/cat.0.png", "a/train/dog.0.png", "a/test1/1.png"});
    EXPECT_TRUE(mentions(load_error(2, "a"), {"a/train is a split", "not in class folders"}));
    write_images({"b/car/a.png", "b/train/a.png", "b/test_tube/a.png"});
    EXPECT_EQ(load(network(3), "b").names.names, (Names{"car", "test_tube", "train"}));
    write_images({"c/control/a.png", "c/pred/a.png", "c/test/a.png"});
    EXPECT_EQ(load(network(3), "c").names.names, (Names{"control", "pred", "test"}));
    EXPECT_TRUE(mentions(warnings, {"c/test is named as a split, but is taken as a class"}));
}

TEST_F(ImageSets, OneClassIsAFaultOfTheData) {
    write_numbered("zip/cats", 0, 5);
    for (const Index outputs : {1, 2}) {
        const std::string error = load_error(outputs);
        EXPECT_TRUE(mentions(error, {"only one class"}));
        EXPECT_FALSE(mentions(error, {"output="}));
    }
}

TEST_F(ImageSets, ValidatingWithoutNamesSaysSoAndNeverAdvisesResizing) {
    write_numbered("photos/dog", 0, 2);
    const std::string error = error_of([&] { validate(2, "photos"); });
    EXPECT_TRUE(mentions(error, {"2 outputs", "1 class", "--names"}));
    EXPECT_FALSE(mentions(error, {"output="}));
    write_numbered("photos/zebra", 0, 2);
    validate(2, "photos");
    EXPECT_TRUE(mentions(warnings, {"no names file", "in name order"}));
}

TEST_F(ImageSets, ValidationSkipsUpToOnePercentToo) {
    write_numbered("valid/cat", 0, 98);
    write_images({"valid/dog/a.png"});
    scratch.write("valid/dog/empty.jpg", "");
    EXPECT_EQ(validate(2).valid->size(), 99);
    EXPECT_TRUE(mentions(warnings, {"empty.jpg", "skipped 1 bad image of 100"}));
    scratch.write("valid/dog/page.jpg", "<html></html>");
    EXPECT_TRUE(mentions(error_of([&] { validate(2); }), {"2 of the 101 images", "1%"}));
}

TEST_F(ImageSets, TheAntialiasedFilterServesTrainingAndValidation) {
    // Darknet's filter would meet only the black squares of this board.
    const Shape shape{1, 71, 71};
    std::vector<std::uint8_t> board(shape.size());
    for (Index i = 1; i < shape.size(); i += 2) {
        board[i] = 255;
    }
    for (const char* path : {"train/a/0.png", "train/b/0.png", "valid/a/0.png"}) {
        save_image(ImageView::interleaved(shape, board.data()), scratch.write(path, ""));
    }
    for (const auto& [keys, level] : {std::pair{"antialias=0", 0.0}, {"antialias=1", 0.5}}) {
        const DataSet data = load(network(2, keys));
        Floats input(192);
        Floats target(2);
        data.valid->read(0, input.data());
        EXPECT_NEAR(input[81], level, 0.01);
        BatchReader(*data.train, network(2, keys))
            .read_augmented(Classes{0}, {1, 1}, {input.data(), target.data()});
        EXPECT_NEAR(input[81], level, 0.01);
    }
}

TEST_F(ImageSets, ATenthValidatesAndStaysWhenImagesAreAddedOrMoved) {
    const auto held_out = [&](const std::string& root) {
        const DataSet data = load(network(2), root);
        std::set<std::string> paths;
        for (Index i = 0; i < data.valid->size(); ++i) {
            paths.insert(relative_path(data.valid->file_of(i), scratch.path(root)));
        }
        return paths;
    };
    for (const std::string name : {"cat", "dog"}) {
        write_numbered("few/" + name, 0, 50);
        write_numbered("many/" + name, 0, 200);
    }
    const std::set<std::string> few = held_out("few");
    const std::set<std::string> many = held_out("many/");
    EXPECT_NEAR(many.size(), 40, 24);  // four deviations
    EXPECT_TRUE(std::includes(many.begin(), many.end(), few.begin(), few.end()));
}

TEST_F(ImageSets, NamesMatchFoldersByNameAndRenameOnlyCodes) {
    const auto load_named = [&](const std::string& root, const Names& names) {
        return load_data_set(scratch.path(root), network(2), {.names = {"a.names", names}});
    };
    write_images({"words/train/cat/a.png", "words/train/dog/a.png", "words/valid/dog/b.png"});
    EXPECT_EQ(classes_of(*load_named("words", {"Dog", "Cat"}).valid), (Classes{0}));
    EXPECT_TRUE(mentions(error_of([&] {
                             load_named("words", {"Hund", "Katze"});
                         }),
                         {"\"cat\"", "a.names"}));
    write_images({"codes/train/n01/a.png", "codes/train/n02/a.png", "codes/valid/n02/b.png"});
    EXPECT_EQ(load_named("codes", {"cat", "dog"}).names.of(1), "dog");
}

TEST_F(ImageSets, FormatsThatCannotBeReadAreNamed) {
    write_images({"train/cat/a.png"});
    scratch.write("train/dog/a.avif", "....ftypavif");
    scratch.write("train/dog/b.jpg", "....ftypheic");
    EXPECT_TRUE(mentions(load_error(2), {"convert or remove"}));
    EXPECT_TRUE(mentions(warnings, {"a.avif is AVIF", "b.jpg is HEIC"}));
}

TEST_F(ImageSets, BadImagesAreNamedAndSkippedUpToOnePercent) {
    write_numbered("train/cat", 0, 99);
    write_numbered("valid/cat", 0, 98);
    write_images({"train/dog/a.png"});
    scratch.write("train/cat/empty.jpg", "");
    scratch.write("valid/cat/cut.png", image.substr(0, image.size() / 2));
    const DataSet data = load(network(2));
    EXPECT_EQ(data.train->size(), 100);
    EXPECT_EQ(data.train->targets->as<ClassLabels>()->id_of(99, 0), 1);
    EXPECT_TRUE(mentions(warnings, {"empty.jpg", "cut.png", "skipped 2 bad images of 200"}));
    scratch.write("train/dog/page.jpg", "<html></html>");
    EXPECT_TRUE(mentions(load_error(2), {"3 of the 201 images", "1%"}));
}

TEST_F(ImageSets, ImagesBeyondTheBudgetStreamWithTheSameResult) {
    write_images({"train/a/0.png", "train/b/1.png", "valid/a/2.png"});
    const auto inputs = [&](const DataSet& data, const DataSpec& network) {
        Floats values(3 * network.input.shape.size());
        Floats targets(4);
        BatchReader(*data.train, network)
            .read_augmented(Classes{0, 1}, {1, 1}, {values.data(), targets.data()});
        data.valid->read(0, &values[2 * network.input.shape.size()]);
        return values;
    };
    const DataSpec caching = network(2, "angle=9 max_crop=12");
    const DataSpec streaming = network(2, "angle=9 max_crop=12 cache_mb=0");
    const DataSet cached = load(caching);
    const DataSet streamed = load(streaming);
    const Floats expected = inputs(streamed, streaming);
    scratch.write("train/a/0.png", "");
    EXPECT_EQ(inputs(cached, caching), expected);
    EXPECT_TRUE(mentions(error_of([&] { inputs(streamed, streaming); }), {"0.png"}));
}

TEST_F(ImageSets, ListsMatchTheFileThenTheNearestFolderAndTheLongestNameWins) {
    const std::string path =
        write_list("cat\r\ndog\r\nhotdog",
                   {"cats_vs_dogs/train/dog_1.jpg", "dogs/cats/año #2.png", "cat/hotdog.png"});
    const DataSet data = load(network(3), path);
    EXPECT_EQ(classes_of(*data.train), (Classes{1, 0, 2}));
    EXPECT_EQ(data.names.of(2), "hotdog");
    EXPECT_TRUE(mentions(warnings, {"overrules its folder", "cat/hotdog.png"}));
}

TEST_F(ImageSets, ListEntriesWithNoClassOrTwoAreErrors) {
    EXPECT_TRUE(mentions(load_error(2, write_list("kitten\npuppy1", {"puppy1_kitten.png"})),
                         {"puppy1_kitten.png", "\"kitten\" or \"puppy1\""}));
    EXPECT_TRUE(mentions(load_error(2, write_list("a kitten\na puppy", {"bird.png"})),
                         {"list.txt", "bird.png", "labels"}));
}

TEST_F(ImageSets, ListedPathsAreTriedFromTheWorkingFolderFirst) {
    const std::string in_both = "data/mnist-5k/examples/7.png";
    write_images({in_both, "beside.png"});
    EXPECT_EQ(read_path_list(scratch.write("list.txt", in_both + "\nbeside.png")),
              (Names{in_both, scratch.path("beside.png")}));
}

TEST_F(ImageSets, DataFilesFollowTheRulesOfCfgs) {
    const auto warnings_of = [&](const std::string& text) {
        return fmt::format(
            "{}", fmt::join(read_darknet_data(scratch.write("a.data", text)).warnings, "\n"));
    };
    EXPECT_TRUE(mentions(warnings_of("vaild=a.txt"), {"a.data:1", "vaild", "valid"}));
    EXPECT_TRUE(mentions(warnings_of("classes=2\nclasses=3"), {"a.data:2", "classes"}));
}

TEST_F(ImageSets, Cifar) {
    const std::string record = '\x09' + std::string(1024, '\xff') + std::string(2048, '\0');
    scratch.write("data_batch_1.bin", record + record);
    scratch.write("data_batch_2.bin", std::string(3073, '\1'));
    scratch.write("test_batch.bin", record);
    const DataSet data = load(network(10));
    EXPECT_EQ(classes_of(*data.train), (Classes{9, 9, 1}));
    Floats input(192);
    data.valid->read(0, input.data());
    EXPECT_TRUE(all_close(std::span(input).last(3), Floats{1, 0, 0}, 1e-6));
    scratch.write("data_batch_2.bin", record + "x");
    EXPECT_TRUE(mentions(load_error(10), {"data_batch_2.bin", "3074 bytes", "3073"}));
}

}  // namespace
}  // namespace dusknet
