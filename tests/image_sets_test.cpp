// Data sets of images: folders, Darknet's lists and CIFAR-10.

#include <fmt/format.h>

#include <set>

#include "base/files.h"
#include "data/batch_reader.h"
#include "data/data_set.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

using Names = std::vector<std::string>;
using Classes = std::vector<Index>;

Classes classes_of(const Samples& samples) {
    Classes classes;
    for (Index i = 0; i < samples.size(); ++i) {
        classes.push_back(samples.targets.class_of(i));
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
            scratch.write(path, image);
        }
    }

    void write_numbered(const std::string& folder, Index first, Index count) const {
        for (Index i = first; i < first + count; ++i) {
            scratch.write(fmt::format("{}/{}.png", folder, i), image);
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
    write_images({"Train/écureuil \"x\"/a.JPG", "Train/10/deep/b.jpeg", "Train/9/no extension",
                  "val/10/c.png"});
    for (const char* litter :
         {".DS_Store", "Train/9/Thumbs.db", "Train/9/._a.jpg", "Train/README.md", "Train/10/README",
          "Train/.ipynb_checkpoints/a.png"}) {
        scratch.write(litter, "litter");
    }
    const DataSet data = load(network(3));
    EXPECT_EQ(data.names.names, (Names{"9", "10", "écureuil \"x\""}));
    EXPECT_EQ(classes_of(*data.train), (Classes{1, 0, 2}));
    EXPECT_EQ(classes_of(*data.valid), (Classes{1}));
    EXPECT_EQ(warnings, "");
    EXPECT_TRUE(mentions(load_error(10), {"10 outputs", "3 classes", "output=3"}));
    write_images({"val/bird/a.png"});
    EXPECT_TRUE(mentions(load_error(4), {"\"bird\"", "none to train on"}));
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
    scratch.write("train/dog/a.jpg", "RIFF....WEBPVP8 ");
    scratch.write("train/dog/b.jpg", "....ftypheic");
    EXPECT_TRUE(mentions(load_error(2), {"convert or remove"}));
    EXPECT_TRUE(mentions(warnings, {"a.jpg is WebP", "b.jpg is HEIC"}));
}

TEST_F(ImageSets, BadImagesAreNamedAndSkippedUpToOnePercent) {
    write_numbered("train/cat", 0, 99);
    write_numbered("valid/cat", 0, 98);
    write_images({"train/dog/a.png"});
    scratch.write("train/cat/empty.jpg", "");
    scratch.write("valid/cat/cut.png", image.substr(0, image.size() / 2));
    const DataSet data = load(network(2));
    EXPECT_EQ(data.train->size(), 100);
    EXPECT_EQ(data.train->targets.class_of(99), 1);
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
